import { getSignPayload } from "ox/TypedData";
import { engine } from "ox/wasm/Secp256k1";
import { publicKeyToAddress } from "viem/utils";
import { type Hex, lowerAddress } from "../money/catalog.ts";
import type { Signer } from "./signer.ts";

const bytesOf = (hex: Hex): Buffer => Buffer.from(hex.slice(2), "hex");
const hexOf = (bytes: Uint8Array): Hex => `0x${Buffer.from(bytes).toString("hex")}`;

/** Gives the same signatures as a viem account, several times faster, with the build of libsecp256k1 in ox, viem's base library. */
export async function localSigner(key: Hex): Promise<Signer> {
  const curve = await engine();
  const secret = bytesOf(key);
  return {
    address: lowerAddress(publicKeyToAddress(hexOf(curve.getPublicKey(secret)))),
    async sign(typedData) {
      const digest = bytesOf(getSignPayload(typedData));
      const [recovery, ...rs] = curve.sign(digest, secret, { prehash: false, extraEntropy: false });
      // The curve library puts the recovery bit first. Ethereum wants it last, as 27 or 28.
      return hexOf(Uint8Array.of(...rs, 27 + (recovery as number)));
    },
  };
}
