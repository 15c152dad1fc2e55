import { getSignPayload } from "ox/TypedData";
import { engine } from "ox/wasm/Secp256k1";
import { bytesToHex, getTypesForEIP712Domain, hexToBytes } from "viem";
import { publicKeyToAddress } from "viem/utils";
import { type Hex, lowerAddress } from "../money/catalog.ts";
import type { Signer } from "./signer.ts";

/** Gives the same signatures as a viem account, several times faster, with the build of libsecp256k1 in ox, viem's base library. */
export async function localSigner(key: Hex): Promise<Signer> {
  const curve = await engine();
  const secret = hexToBytes(key);
  return {
    address: lowerAddress(publicKeyToAddress(bytesToHex(curve.getPublicKey(secret)))),
    async sign(typedData) {
      // Left to itself, ox drops an empty version from the domain.
      const types = { EIP712Domain: getTypesForEIP712Domain(typedData), ...typedData.types };
      const digest = hexToBytes(getSignPayload({ ...typedData, types }));
      const [recovery, ...rs] = curve.sign(digest, secret, { prehash: false, extraEntropy: false });
      // The curve library puts the recovery bit first. Ethereum wants it last, as 27 or 28.
      return bytesToHex(Uint8Array.of(...rs, 27 + (recovery as number)));
    },
  };
}
