import { type Flaw, type InMessage, type InvoiceEntry, isFlaw } from "../invoice/offer.ts";
import type { SignInOffer } from "../invoice/sign-in.ts";
import { isZero } from "../invoice/zero-invoice.ts";
import type { Token } from "../money/catalog.ts";
import { readZero } from "../rails/rails.ts";

/** An invoice with one of these flaws may well name a price. */
const UNREAD = ["unsupported_x402_version", "too_large"];

/**
 * All the ways in which one invoice lets the wallet sign in: by its Sign-In-With-X `messages`, which go first since they
 * name the origin, and by its entries of zero. Undefined if it has neither.
 */
export function offerToSignIn(
  messages: SignInOffer["ways"] | undefined,
  entries: (InvoiceEntry | Flaw)[] | Flaw,
  { tokens, now, inMessage }: { tokens: readonly Token[]; now: number; inMessage?: (index: number) => InMessage },
): SignInOffer | undefined {
  const listed = isFlaw(entries) ? [] : entries;
  const zeros = listed.flatMap((entry, index) => {
    if (isFlaw(entry) || !isZero(entry)) return [];
    const zero = readZero(entry, tokens, now);
    return isFlaw(zero) || !inMessage ? zero : { ...zero, wire: { ...zero.wire, inMessage: inMessage(index) } };
  });
  if (!messages && zeros.length === 0) return undefined;
  const isOnlyWay = isFlaw(entries)
    ? !UNREAD.includes(entries.cause)
    : zeros.length > 0 && listed.every((entry) => isFlaw(entry) || isZero(entry));
  // x402's go before MPP's, whose nonce may be in doubt, and whose credential may push out the caller's own key.
  const isMpp = (zero: (typeof zeros)[number]): number => Number(!isFlaw(zero) && zero.wire.format === "mpp");
  return { ways: [...(messages ?? []), ...zeros.sort((a, b) => isMpp(a) - isMpp(b))], isOnlyWay };
}
