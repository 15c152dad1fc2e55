import type { WalletClaim } from "../ipc/hello.ts";
import { lowerAddress } from "../money/catalog.ts";
import { systemClock } from "../system/clock.ts";
import { codeOf, messageOf, UserError } from "../system/errors.ts";
import { SECOND, SIGN_TIMEOUT_MS } from "../system/limits.ts";
import type { Key } from "./key.ts";
import { within } from "./within.ts";

/** A Coinbase CDP server wallet. `create` makes the account if there is none of that name. */
export async function cdpSigner(
  claim: Extract<WalletClaim, { kind: "cdp" }>,
  { create }: { create: boolean },
): Promise<Key> {
  // The SDK reads these at each call, and reports to Coinbase without them.
  process.env.DISABLE_CDP_USAGE_TRACKING = "true";
  process.env.DISABLE_CDP_ERROR_REPORTING = "true";
  const { CdpClient } = await import("@coinbase/cdp-sdk").catch((error: unknown) => {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new UserError("A CDP wallet needs Coinbase's SDK. Install @coinbase/cdp-sdk beside Purser.");
  });
  const { apiKeyId, apiKeySecret, walletSecret, accountName: name } = claim;
  const late = (): Error => new Error(`no answer within ${SIGN_TIMEOUT_MS / SECOND} s`);
  try {
    // The endpoint comes from the core's own environment: a client may not point the core at an address.
    const { evm } = new CdpClient({ apiKeyId, apiKeySecret, walletSecret, basePath: process.env.PURSER_CDP_BASE_PATH });
    const opening = create ? evm.getOrCreateAccount({ name }) : evm.getAccount({ name });
    const account = await within(systemClock, SIGN_TIMEOUT_MS, opening, late);
    return {
      address: lowerAddress(account.address),
      sign: (typedData) => account.signTypedData(typedData),
      signHash: (hash) => account.sign({ hash }),
      signText: (message) => account.signMessage({ message }),
      signTransaction: ({ transaction }) => account.signTransaction(transaction),
    };
  } catch (error) {
    throw new UserError(`The CDP wallet "${name}" cannot be opened: ${messageOf(error).split("\n")[0]}`);
  }
}
