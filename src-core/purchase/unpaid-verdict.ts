import type { Answer, Invoiced } from "../carriers/carrier.ts";
import type { Jar } from "../carriers/cookies.ts";
import { type Body, bodyInMemory } from "../content/body.ts";
import { isFlaw } from "../invoice/offer.ts";
import { readWords } from "../invoice/read-words.ts";
import { describeAnswer } from "../payment/receipt.ts";
import { MAX_REPORTED_OFFERS } from "../system/limits.ts";
import type { Result } from "./call.ts";
import type { Purchase } from "./context.ts";
import type { SignInOutcome } from "./sign-in.ts";

/** The ways in which a call ends when its unpaid request brings nothing to pay. */

/** What went with the unpaid request. */
export interface Credentials {
  jar: Jar;
  /** Set if it was offered a sign-in. */
  signIn?: SignInOutcome;
}

/** An answer that asked for no payment. */
export interface Unbilled {
  kind: "unbilled";
  answer: Answer;
  /** Null for a quote, which downloads nothing. */
  body: (Body & { sha256: string | undefined }) | null;
  /** The merchant's, if the answer is an error. */
  words: string | null;
  at: number;
}

export function endUnbilled(
  purchase: Purchase,
  { answer: { head, isError }, body, words, at, jar, signIn }: Unbilled & Credentials,
): Result {
  const now = purchase.services.clock.now();
  const found = { http: describeAnswer(head.status, head.headers, body, now - purchase.startedAt) };
  const response = body && { ...head, body, ageMs: at < purchase.startedAt ? now - at : null };
  const signedIn = signIn === "signed";
  const answered = `${signedIn ? "The wallet signed in. " : ""}The server answered HTTP ${head.status}`;
  if (isError) {
    const message = `${answered}, an error, and named no price. It may yet charge for a request that it accepts.`;
    return purchase.refuse({ code: "http_error", message }, { found, response, words });
  }
  const why = jar.isPersonal && !signedIn ? " It was sent the cookies that it had set before." : "";
  return purchase.end("free", `${answered} and asked for no payment.${why}`, {
    found,
    response,
    decision: purchase.receipt.dryRun ? "free" : null,
  });
}

function endSignInOnly(purchase: Purchase, signIn: SignInOutcome | undefined): Result {
  if (typeof signIn === "object") return purchase.refuse(signIn);
  if (signIn === "would")
    return purchase.end("dry_run", "The server names no price. The real call would sign in.", { decision: "free" });
  const message = "The server takes only a sign-in, and did not accept this one. Use another source.";
  return purchase.refuse({ code: "sign_in_rejected", message });
}

/** For an invoice with no offer that Purser can pay. One that is no invoice at all is passed on, since it may say why. */
export function endUnpayable(
  purchase: Purchase,
  { invoice, onlySignIn, response, signIn }: Invoiced & Credentials,
): Result {
  if (onlySignIn) return endSignInOnly(purchase, signIn);
  const flaws = isFlaw(invoice) ? [{ index: 0, ...invoice }] : invoice.passedOver.slice(0, MAX_REPORTED_OFFERS);
  const details = [...new Set(flaws.map(({ detail }) => detail))].slice(0, 5).join(" ");
  if (!response || !isFlaw(invoice) || invoice.cause === "unsupported_x402_version") {
    const message = `The invoice has no offer that Purser can pay. ${details} Use another source.`;
    return purchase.refuse({ code: "unsupported_terms", message }, { found: { passedOver: flaws } });
  }

  const { body: bytes, ...head } = response;
  const body = bytes && purchase.call.mode !== "quote" ? { ...bodyInMemory(bytes), sha256: undefined } : null;
  const http = describeAnswer(head.status, head.headers, body, purchase.services.clock.now() - purchase.startedAt);
  const words = readWords(head.headers, bytes);
  const advice = words ? "Its own words may say what it wants." : "Use another source.";
  const message = `The merchant answered HTTP ${head.status}, with no invoice that can be read. ${details} ${advice}`;
  return purchase.refuse(
    { code: "malformed_402", message },
    { found: { passedOver: flaws, http }, words, response: body && { ...head, body, ageMs: null } },
  );
}
