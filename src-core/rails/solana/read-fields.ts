import { type Flaw, flaw } from "../../invoice/offer.ts";
import type { Address, Token } from "../../money/catalog.ts";
import { SOLANA_MAX_MEMO_BYTES } from "../../system/limits.ts";
import { isAddress, NOBODYS, PROGRAMS } from "./address.ts";

/** The fields that x402 and MPP share on Solana. `field` is the invoice's own name for each. */

export function trimmed(value: unknown): unknown {
  return typeof value === "string" ? value.trim() : value;
}

export function checkCountable(amountAtomic: bigint): Flaw | undefined {
  return amountAtomic < 2n ** 64n ? undefined : flaw("bad_amount", "The price is more than a Solana token can count.");
}

export function readPayee(value: unknown, field: string, token: Token): Address | Flaw {
  const payTo = trimmed(value);
  if (!isAddress(payTo)) return flaw("bad_payee", `\`${field}\` is missing or is not a Solana address.`);
  if (payTo === token.address || NOBODYS.includes(payTo))
    return flaw("bad_payee", `\`${field}\` is the token's own mint, or an address that nobody owns.`);
  return payTo;
}

export function readFeePayer(value: unknown, field: string): Address | Flaw {
  const feePayer = trimmed(value);
  if (!isAddress(feePayer) || NOBODYS.includes(feePayer))
    return flaw("bad_fee_payer", `\`${field}\` is missing or is not a Solana address.`);
  if (Object.values(PROGRAMS).includes(feePayer))
    return flaw("bad_fee_payer", `\`${field}\` is a program, which cannot pay a fee.`);
  return feePayer;
}

export function readMemo(memo: unknown, field: string, mostBytes = SOLANA_MAX_MEMO_BYTES): { memo?: string } | Flaw {
  if (memo == null || memo === "") return {};
  if (typeof memo === "string" && memo.isWellFormed() && Buffer.byteLength(memo) <= mostBytes) return { memo };
  return flaw("bad_memo", `\`${field}\` is not text of at most ${mostBytes} bytes.`);
}
