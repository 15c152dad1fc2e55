import { concat, type Hex, pad, parseAbi, zeroHash } from "viem";
import type { Offer } from "../../invoice/offer.ts";
import { type Address, networkOf } from "../../money/catalog.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { WALLET_CODE_GAS } from "../../system/limits.ts";
import { currentBalance } from "../funds.ts";
import type { ChainView } from "../observer.ts";
import type { ContractCall } from "./watch/call-batch.ts";
import type { EvmTokenBalance } from "./watch/chain-reader.ts";

/**
 * A wallet app can attach code to an ordinary address (EIP-7702). USDC and Permit2 then no longer check the key's
 * signature themselves: they ask that code (ERC-1271). Code that answers may well say yes to the key, so it is paid from.
 */

const abi = parseAbi(["function isValidSignature(bytes32, bytes) view returns (bytes4)"]);

/** Nobody's signature, yet well formed, since some code reverts on one that is not. Its `r` is the curve's generator. */
const STRANGERS = concat(["0x79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798", pad("0x01"), "0x1b"]);

export function walletCodeCalls(payer: Address): ContractCall[] {
  const address = payer as Hex;
  return [
    { codeSizeOf: address },
    { address, abi, functionName: "isValidSignature", args: [zeroHash, STRANGERS], gas: WALLET_CODE_GAS },
  ];
}

export function hasMuteCode([codeSize, verdict]: unknown[]): boolean {
  return Boolean(codeSize) && verdict === undefined;
}

export function checkWalletCode({ token, transfer }: Offer, view: ChainView | null): Refusal | undefined {
  const asksTheCode = token.symbol === "USDC" || transfer === "permit2";
  if (!asksTheCode || !(currentBalance(token, view) as EvmTokenBalance | undefined)?.hasMuteCode) return undefined;
  return {
    code: "wallet_has_code",
    message: `On ${networkOf(token.network).name} the wallet has code (an EIP-7702 delegation) that gives no ERC-1271 answer to a plain signature, so no payment in ${token.symbol} could settle. The owner can remove the delegation in the wallet app that made it. If they made none, the key has leaked.`,
  };
}
