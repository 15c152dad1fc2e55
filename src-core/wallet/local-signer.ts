import { privateKeyToAccount } from "viem/accounts";
import { type Hex, lowerAddress } from "../money/catalog.ts";
import type { Signer } from "./signer.ts";

export function localSigner(key: Hex): Signer {
  const account = privateKeyToAccount(key);
  return { address: lowerAddress(account.address), sign: (typedData) => account.signTypedData(typedData) };
}
