import type { Clock } from "../system/clock.ts";
import { SECOND, SIGN_TIMEOUT_MS } from "../system/limits.ts";
import type { Sign, Signer } from "./signer.ts";

/** Why the key is used. Only a payment may move money. */
export type Purpose = "payment" | "report";

/** The one way to the key. A remote signer that does not answer in time has failed. */
export function signFor(purpose: Purpose, signer: Signer, clock: Clock): Sign {
  return async (typedData) => {
    // A token honours only a signature that names its contract.
    if (purpose !== "payment" && typedData.domain?.verifyingContract !== undefined)
      throw new Error(`A ${purpose} may not be signed for a contract`);
    signer.check?.();
    const late = Promise.withResolvers<never>();
    const cancel = clock.after(SIGN_TIMEOUT_MS, () =>
      late.reject(new Error(`it took over ${SIGN_TIMEOUT_MS / SECOND} s`)),
    );
    try {
      const signature = await Promise.race([signer.sign(typedData), late.promise]);
      // A remote signer takes a while.
      signer.check?.();
      return signature;
    } finally {
      cancel();
    }
  };
}
