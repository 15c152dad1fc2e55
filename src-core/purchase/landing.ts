import type { HeaderMap } from "../invoice/decode.ts";
import { CLAIM_HEADERS, type Claim } from "../invoice/read-claim.ts";
import { formatUsd } from "../money/usd.ts";
import type { Content, Payment, Target } from "../payment/payment.ts";
import type { Outcome } from "../payment/receipt.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { CallResponse } from "./call.ts";

/** How one sending of a payment ended. */
export interface Landing {
  /** The last status that was seen, even if its body was then cut. */
  status: number | null;
  response: CallResponse | null;
  failure: Refusal | null;
  claim: Claim | null;
  retryAt: number | null;
  /** Where the answer to the payment redirected to. */
  resultAt: Target | undefined;
  /** The merchant was down or too busy, so it has not yet said no. */
  unheard: boolean;
}

const KEPT_HEADERS = ["content-type", "content-encoding", "content-disposition", ...CLAIM_HEADERS];

export function isSuccess(status: number | null): boolean {
  return status !== null && status >= 200 && status < 300;
}

export function contentOf({ status, headers, body }: CallResponse, receiptId: string, at: number): Content {
  // A claim header may echo the payment, and signatures are never stored. A real claim is far shorter.
  const kept = ([name, value]: [string, string]): boolean =>
    KEPT_HEADERS.includes(name) &&
    value.length <= 500 &&
    !/[0-9a-f]{128}/i.test(Buffer.from(value, "base64").toString());
  const described: HeaderMap = Object.fromEntries(Object.entries(headers).filter(kept));
  return { receiptId, at, status, headers: described, bytes: body.size, sha256: body.sha256, path: body.path };
}

export const SAFE_TO_REPEAT = "Repeating the same call is safe: it sends the same payment again, never a second one.";

export function describeDelivery({ offer }: Payment): string {
  return `Delivered for ${offer.scheme === "upto" ? "up to " : ""}${formatUsd(offer.priceMicroUsd)}. The same call again would be a new purchase.`;
}

/** The outcome and advice for a payment that was sent and not delivered. */
export function describeFailure(
  payment: Payment,
  { status, response, failure, claim, retryAt }: Landing,
): { outcome: Outcome; next: string } {
  const what = failure?.message ?? `${payment.host} answered the payment with HTTP ${status}.`;
  const when = retryAt === null ? "" : ` Not before ${new Date(retryAt).toISOString()}, as the merchant asks.`;
  if (payment.state === "settled") {
    const advice = payment.resentSettled
      ? "Do not repeat it: tell the owner, or use another source."
      : SAFE_TO_REPEAT + when;
    return { outcome: "paid_not_delivered", next: `${what} The chain shows that the payment went through. ${advice}` };
  }
  const next = `${what} The chain has not yet shown whether it took the money. ${SAFE_TO_REPEAT}${when}`;
  if (claim?.success) return { outcome: "paid_not_delivered", next };
  return { outcome: response && response.status < 500 ? "payment_rejected" : "unknown_settlement", next };
}
