import { plainName } from "../../invoice/decode.ts";
import { type Flaw, flaw } from "../../invoice/offer.ts";
import { type Address, findNetwork, type Token } from "../../money/catalog.ts";
import { SOLANA_MAX_MEMO_BYTES } from "../../system/limits.ts";
import { isAddress, NOBODYS, PROGRAMS } from "./address.ts";

/** The terms that x402 and MPP share on Solana. `field` is the invoice's own name for each. */

export function trimmed(value: unknown): unknown {
  return typeof value === "string" ? value.trim() : value;
}

export function readToken(networkName: string, value: unknown, field: string, tokens: readonly Token[]): Token | Flaw {
  const network = findNetwork(networkName);
  if (!network) return flaw("unsupported_network", `Purser does not know the network ${plainName(networkName)}.`);
  const named = tokens.filter(({ address }) => address === trimmed(value));
  const token = named.find((known) => known.network === network.id);
  if (token) return token;
  return named.length > 0
    ? flaw("asset_network_mismatch", `\`${field}\` is a token of another network than ${network.name}.`)
    : flaw("unknown_asset", `\`${field}\` is not a token that Purser knows on ${network.name}.`);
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
