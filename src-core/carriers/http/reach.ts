import type { HeaderMap } from "../../invoice/decode.ts";
import { readInvoice } from "../../invoice/read-invoice.ts";
import { readSignInMessages, SIGN_IN_HEADER, type SignInOffer } from "../../invoice/sign-in.ts";
import { readSmallBody } from "../../net/body.ts";
import type { Target } from "../../payment/payment.ts";
import type { PaidRequest } from "../../payment/request.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { MAX_INVOICE_BYTES } from "../../system/limits.ts";
import type { Broken, SendOptions } from "../carrier.ts";
import { offerToSignIn } from "../sign-in-offer.ts";
import type { Arrived, Exchange } from "./exchange.ts";

/** The response in which a request ended. */
export interface Reached extends Arrived {
  /** Of a 402 to an unpaid request, which has been read. Null if it was too large, or broke off. */
  body: Uint8Array | null;
  /** Those of a 402's invoice. */
  entries: ReturnType<typeof readInvoice>;
  signIn: SignInOffer | undefined;
}

/** How a merchant that sends no new invoice says that it does not take a sign-in. */
const REFUSES_SIGN_IN = [400, 401, 403];

async function read(exchange: Exchange, { tokens }: SendOptions, arrived: Arrived): Promise<Reached> {
  const { status, headers } = arrived.response;
  if (status !== 402) return { ...arrived, body: null, entries: [], signIn: undefined };
  // An invoice in the header is whole even if the body is not.
  const body = exchange.isPaid
    ? null
    : await exchange.listen(readSmallBody(arrived.response.body, MAX_INVOICE_BYTES)).catch((error: unknown) => {
        if (headers["payment-required"] === undefined) throw error;
        return null;
      });
  const messages = readSignInMessages(headers, body, new URL(arrived.target.url));
  const entries = readInvoice({ headers, body });
  const signIn = offerToSignIn(messages, entries, { tokens, now: exchange.merchantNow(headers) });
  return { ...arrived, body, entries, signIn };
}

/** Follows a request through its redirects, and signs in once at each URL that offers it, if the request lets it. */
export async function reach(
  exchange: Exchange,
  request: PaidRequest,
  options: SendOptions,
  from: Target,
  payment: HeaderMap | undefined,
): Promise<Reached | Pick<Broken, "refusal" | "fault">> {
  const stopped = (refusal: Refusal): Pick<Broken, "refusal" | "fault"> => {
    // The merchant cannot know the owner's host lists, so a redirect that one of them stops is not its fault.
    const fault = refusal.code === "host_denied" || refusal.code === "host_not_allowlisted" ? "purser" : "merchant";
    return { refusal, fault: exchange.heads.length > 0 ? fault : null };
  };
  const first = await exchange.follow(request, from, payment);
  if ("code" in first) return stopped(first);
  let reached = await read(exchange, options, first);

  // A caller that signs in by itself is left to it.
  const tried = new Set<string>();
  while (reached.signIn && !tried.has(reached.target.url) && !(SIGN_IN_HEADER in request.headers)) {
    const { target, response, signIn } = reached;
    tried.add(target.url);
    const refusesPayment = payment !== undefined && target === from;
    const signed = await options.signIn(signIn, target, refusesPayment);
    if (!signed) break;
    if (exchange.isPaid) response.discard();
    if ("code" in signed) return { refusal: signed, fault: "purser" };
    // What the merchant said of the payment is not about the answer that follows.
    if (refusesPayment) exchange.heads.length = 0;

    const next = await exchange.follow(request, target, signed.headers);
    if ("code" in next) return stopped(next);
    // An error from an address that the sign-in led to is no refusal of it, and paying would buy the same thing again.
    const isRefused = next.target === target && REFUSES_SIGN_IN.includes(next.response.status);
    if (!exchange.isPaid && !signIn.isOnlyWay && isRefused) {
      // The invoice that came before can still be paid.
      next.response.discard();
      break;
    }
    reached = await read(exchange, options, next);
  }
  return reached;
}
