import type { Broken, Invoiced, SendOptions } from "../carriers/carrier.ts";
import { type Invoice, isFlaw } from "../invoice/offer.ts";
import { readWords } from "../invoice/read-words.ts";
import { readSmallBody } from "../net/body.ts";
import { clientOf, mayBeRetry, ownershipOf } from "../payment/buyer.ts";
import type { Payment } from "../payment/payment.ts";
import type { NewPurchase } from "../payment/same-purchase.ts";
import { siteOf } from "../policy/hosts.ts";
import { INVOICE_FRESH_MS, MAX_INVOICE_BYTES, PENDING_REQUEST_MS, RESEND_MARGIN_MS } from "../system/limits.ts";
import { adopt } from "./adopt.ts";
import type { Result, Rules } from "./call.ts";
import { LEFT, type Purchase, TOO_MANY_CALLS } from "./context.ts";
import { admitUnblocked, findPause } from "./facts.ts";
import { noteOf, signIn } from "./sign-in.ts";
import { type Credentials, endUnbilled, endUnpayable, type Unbilled } from "./unpaid-verdict.ts";

/** The first, unpaid request. */
export interface PendingRequest extends Credentials {
  reply: Promise<Invoiced | Unbilled | Broken>;
  /** The call that waits for it now. */
  purchase: Purchase;
  /** Ends it, and frees what it downloaded. */
  drop(): void;
  cancelDrop?(): void;
  /** Set once it has outlasted the call that began it. */
  endWork?(): void;
}

export function isFresh(at: number, now: number): boolean {
  return Math.abs(now - at) < INVOICE_FRESH_MS;
}

function start(purchase: Purchase, { policies, tokens }: Rules): PendingRequest {
  const { content, clock } = purchase.services;
  const controller = new AbortController();
  const spool = content.spool(purchase.receipt.id, purchase.call.agent);
  const release = spool.hold();
  const options: SendOptions = {
    policies,
    tokens,
    admit: admitUnblocked(purchase.services, policies),
    signal: controller.signal,
    jar: purchase.openJar(),
    signIn: (offer, target) => signIn(unpaid.purchase, offer, target, (outcome) => (unpaid.signIn = outcome)),
  };

  async function run(): PendingRequest["reply"] {
    const answer = await purchase.carrier.send(purchase.request, options);
    if (answer.kind !== "answer") return answer;
    purchase.endTurn("free");
    const unbilled = (body: Unbilled["body"], start: Uint8Array | null): Unbilled => {
      const words = answer.isError ? readWords(answer.head.headers, start) : null;
      return { kind: "unbilled", answer, body, words, at: clock.now() };
    };
    if (purchase.call.mode === "quote") {
      const page = answer.isError ? await readSmallBody(answer.body, MAX_INVOICE_BYTES).catch(() => null) : null;
      answer.discard();
      return unbilled(null, page);
    }
    purchase.call.onAnswer?.({ ...answer.head, body: spool, ageMs: null }, purchase.receipt.id);
    return spool
      .fill(answer.body, () =>
        unpaid.purchase.call.onProgress?.({ stage: "download", bytes: spool.size, total: answer.length }),
      )
      .then(() => unbilled(spool, answer.isError && spool.place === "memory" ? spool.bytes : null), answer.explain);
  }

  let isOver = false;
  const reply = run().finally(() => {
    isOver = true;
  });
  const unpaid: PendingRequest = {
    purchase,
    jar: options.jar,
    reply,
    drop() {
      if (!isOver) controller.abort();
      void reply.finally(() => {
        release();
        unpaid.endWork?.();
      });
    },
  };
  return unpaid;
}

/** On the way a request may sign in, under the limits of the call that began it. */
function nameOf({ call: { caller, mode, tightening, agent }, request }: Purchase): string {
  const { testOnly, mandate } = tightening;
  return JSON.stringify([caller, mode, testOnly, mandate?.id, request.requestHash, request.headersHash, agent]);
}

/** What is fetched with one connection's cookies, or in its session, is that connection's for good. */
function findPending(purchase: Purchase): PendingRequest | undefined {
  const { pendingRequests, isOpen } = purchase.services;
  return pendingRequests.values().find(({ purchase: first, jar }) => {
    const isPersonal = jar.mayBorrow || first.call.inSession?.();
    const isKeptFor = (connection: string): boolean => isPersonal || isOpen(connection);
    return nameOf(first) === nameOf(purchase) && mayBeRetry(purchase.call, ownershipOf(first.call), isKeptFor);
  });
}

/** A request that outlasts a model's call is kept going, for the same call to pick up. */
async function sendUnpaid(purchase: Purchase, rules: Rules): Promise<((Invoiced | Unbilled) & Credentials) | Result> {
  const { pendingRequests, clock } = purchase.services;
  const found = findPending(purchase);
  const refusal = found
    ? undefined
    : purchase.mayOnlyCollect
      ? TOO_MANY_CALLS
      : findPause(purchase.services, purchase.call);
  if (refusal) return purchase.refuse(refusal);
  const unpaid = found ?? start(purchase, rules);
  pendingRequests.delete(unpaid);
  unpaid.cancelDrop?.();
  unpaid.purchase = purchase;

  const reply = await purchase.until(unpaid.reply);
  if (reply !== LEFT || purchase.call.signal.aborted || findPending(purchase)) purchase.onRelease(unpaid.drop);
  else {
    pendingRequests.add(unpaid);
    unpaid.endWork ??= purchase.begin();
    unpaid.cancelDrop = clock.after(PENDING_REQUEST_MS, () => pendingRequests.delete(unpaid) && unpaid.drop());
  }
  if (reply === LEFT) return purchase.gone();
  // One that waited for its call to come back may have gone stale.
  if (found && reply.kind === "invoice" && !isFresh(reply.at, clock.now())) return sendUnpaid(purchase, rules);

  const [jar, { signIn }] = [purchase.openJar(unpaid.jar), unpaid];
  if (signIn) purchase.note(noteOf(signIn));
  // A cookie or a sign-in may bring what no other caller would get.
  if (signIn === "signed" || !jar.isEmpty) purchase.describe({ privateTo: clientOf(purchase.call) });
  // Passes come with invoices and payments, and are renewed by what they open. Any other answer's cookies are not kept.
  if (reply.kind === "invoice" || signIn === "signed" || jar.isPersonal) jar.share();
  if (reply.kind === "failure") return purchase.refuse(reply.refusal);
  const { redirects } = reply.kind === "unbilled" ? reply.answer : reply;
  if (redirects > 0) purchase.note(`redirected:${redirects}`);
  return { ...reply, jar, signIn };
}

export type Payable = Invoiced & Credentials & { invoice: Invoice };

/** Some merchants name a new payee each time, so the invoice that the owner saw is the one to pay while it is fresh. */
function approvedInvoice(purchase: Purchase, approved: Payment): Payable | undefined {
  const { clock, carrier } = purchase.services;
  const { id, offer, offeredAt, target, cookiesOf = purchase.call.connection } = approved;
  // An invoice that was made out to another connection's cookies is not this one's to pay.
  if (cookiesOf !== purchase.call.connection) return undefined;
  const isExpiring = offer.expiresAt !== null && offer.expiresAt - purchase.chainNow(approved) <= RESEND_MARGIN_MS;
  if (!offer.wire || isExpiring || !isFresh(offeredAt, clock.now())) return undefined;
  const invoice = { offers: [{ index: 0, offer: { ...offer, wire: offer.wire } }], passedOver: [] };
  return {
    kind: "invoice",
    target,
    invoice,
    at: offeredAt,
    redirects: 0,
    jar: purchase.openJar(carrier.jars.ofPayment(id)),
  };
}

/** An invoice that was fetched for this purchase, with an offer that Purser can pay. An answer that asks for no payment ends the call. */
export async function getInvoice(
  purchase: Purchase,
  { approved }: NewPurchase,
  known: Payable | undefined,
  needsNew: boolean,
): Promise<Payable | Result> {
  const rules = purchase.rules();
  if ("kind" in rules) return rules;
  if (approved && purchase.call.mode === "pay") purchase.takeUp(adopt(purchase, approved));
  const reply =
    (approved && !needsNew ? approvedInvoice(purchase, approved) : undefined) ??
    known ??
    (await sendUnpaid(purchase, rules));
  if (reply.kind === "result") return reply;

  const { target } = reply.kind === "unbilled" ? reply.answer : reply;
  purchase.describe({ host: siteOf(new URL(target.url)).host });
  if (reply.kind === "unbilled") return endUnbilled(purchase, reply);
  const { invoice } = reply;
  return isFlaw(invoice) || invoice.offers.length === 0 ? endUnpayable(purchase, reply) : { ...reply, invoice };
}
