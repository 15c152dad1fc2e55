import type { Answer, Broken, Invoiced } from "../carriers/carrier.ts";
import type { Spool } from "../content/spool.ts";
import type { Flaw, Invoice, Offer } from "../invoice/offer.ts";
import { isFlaw } from "../invoice/offer.ts";
import type { Payment } from "../payment/payment.ts";
import { describeAnswer } from "../payment/receipt.ts";
import type { NewPurchase } from "../payment/same-purchase.ts";
import { checkAutoDeny } from "../policy/check-site.ts";
import type { Site } from "../policy/hosts.ts";
import { siteOf } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { INVOICE_FRESH_MS, MAX_REPORTED_OFFERS, PARKED_MS, RESEND_MARGIN_MS } from "../system/limits.ts";
import { takeUpAsked } from "./ask.ts";
import type { Result, Rules } from "./call.ts";
import { LEFT, type Purchase } from "./context.ts";

interface Free {
  kind: "free";
  answer: Answer;
  /** Null for a quote, which downloads nothing. */
  spool: Spool | null;
  at: number;
}

/** The first, unpaid request. */
export interface Parked {
  reply: Promise<Invoiced | Free | Broken>;
  /** The call that waits for it now. */
  it: Purchase;
  /** Ends it, and frees what it downloaded. */
  drop(): void;
  cancelDrop?(): void;
}

export function isFresh(at: number, offers: readonly Pick<Offer, "expiresAt">[], now: number, chainNow = now): boolean {
  return (
    Math.abs(now - at) < INVOICE_FRESH_MS &&
    offers.every(({ expiresAt }) => expiresAt === null || expiresAt - chainNow > RESEND_MARGIN_MS)
  );
}

function start(it: Purchase, { policies, tokens }: Rules): Parked {
  const { ledger, content, clock, carrier } = it.services;
  const controller = new AbortController();
  const spool = content.spool(it.receipt.id);
  const release = spool.hold();
  const admit = (site: Site): Refusal | undefined => {
    const until = ledger.merchants.autoDeniedUntil(site.host, clock.now());
    return policies.map((policy) => checkAutoDeny(policy, site, until)).find(Boolean);
  };

  async function run(): Parked["reply"] {
    const answer = await carrier.send(it.request, { policies, tokens, admit, signal: controller.signal });
    if (answer.kind !== "answer") return answer;
    it.endTurn("free");
    if (it.call.mode === "quote") {
      answer.discard();
      return { kind: "free", answer, spool: null, at: clock.now() };
    }
    it.call.onAnswer?.({ ...answer.head, body: spool, ageMs: null }, it.receipt.id);
    return spool
      .fill(answer.body, () =>
        unpaid.it.call.onProgress?.({ stage: "download", bytes: spool.size, total: answer.length }),
      )
      .then((): Free => ({ kind: "free", answer, spool, at: clock.now() }), answer.explain);
  }

  let isOver = false;
  const reply = run().finally(() => {
    isOver = true;
  });
  const unpaid: Parked = {
    it,
    reply,
    drop() {
      if (!isOver) controller.abort();
      void reply.finally(release);
    },
  };
  return unpaid;
}

/** A request that outlasts a model's call is kept going, for the same call to pick up. */
async function sendUnpaid(it: Purchase, rules: Rules): Promise<Invoiced | Free | Broken | typeof LEFT> {
  const { parked, clock } = it.services;
  const { agent, mode, caller, signal } = it.call;
  const name = `${caller} ${mode} ${it.request.requestHash} ${it.request.headersHash} ${agent}`;
  const unpaid = parked.get(name) ?? start(it, rules);
  parked.delete(name);
  unpaid.cancelDrop?.();
  unpaid.it = it;

  const reply = await it.until(unpaid.reply);
  if (reply !== LEFT || signal.aborted || parked.has(name)) it.onRelease(unpaid.drop);
  else {
    parked.set(name, unpaid);
    unpaid.cancelDrop = clock.after(PARKED_MS, () => parked.delete(name) && unpaid.drop());
  }
  return reply;
}

function endAsFree(it: Purchase, { answer: { head }, spool, at }: Free): Result {
  const now = it.services.clock.now();
  it.receipt.http = describeAnswer(head.status, head.headers, spool, now - it.startedAt);
  return it.end("free", `The server answered HTTP ${head.status} and asked for no payment.`, {
    response: spool && { ...head, body: spool, ageMs: at < it.startedAt ? now - at : null },
    decision: it.receipt.dryRun ? "free" : null,
  });
}

function refuseInvoice(it: Purchase, invoice: Invoice | Flaw): Result {
  const flaws = isFlaw(invoice) ? [{ index: 0, ...invoice }] : invoice.passedOver.slice(0, MAX_REPORTED_OFFERS);
  it.receipt.passedOver = flaws;
  const details = [...new Set(flaws.map(({ detail }) => detail))].slice(0, 5).join(" ");
  const unreadable = isFlaw(invoice) && invoice.cause !== "unsupported_x402_version";
  const opening = unreadable
    ? "The merchant's invoice cannot be read."
    : "The invoice has no offer that Purser can pay.";
  return it.refuse({
    code: unreadable ? "malformed_402" : "unsupported_terms",
    message: `${opening} ${details} Use another source.`,
  });
}

export type Payable = Invoiced & { invoice: Invoice };

/** Some merchants name a new payee each time, so the invoice that the owner saw is the one to pay while it is fresh. */
function approvedInvoice({ offer, offeredAt, target }: Payment, now: number, chainNow: number): Payable | undefined {
  if (!offer.wire || !isFresh(offeredAt, [offer], now, chainNow)) return undefined;
  const invoice = { offers: [{ index: 0, offer: { ...offer, wire: offer.wire } }], passedOver: [] };
  return { kind: "invoice", target, invoice, at: offeredAt, redirects: 0 };
}

/** An invoice with at least one offer that Purser can pay. An answer that asks for no payment ends the call. */
export async function getInvoice(it: Purchase, { approved }: NewPurchase): Promise<Payable | Result> {
  const { clock } = it.services;
  const rules = it.rules();
  if ("kind" in rules) return rules;
  if (approved && it.call.mode === "pay") takeUpAsked(it, approved);
  const known = (approved && approvedInvoice(approved, clock.now(), it.chainNow(approved))) || it.invoice;

  let reply = known ?? (await sendUnpaid(it, rules));
  // One that waited for its call to come back may have gone stale.
  if (
    !known &&
    reply !== LEFT &&
    reply.kind === "invoice" &&
    reply.at < it.startedAt &&
    !isFresh(reply.at, [], clock.now())
  )
    reply = await sendUnpaid(it, rules);
  if (reply === LEFT) return it.gone();
  if (reply.kind === "failure") return it.refuse(reply.refusal);

  const { target, redirects } = reply.kind === "free" ? reply.answer : reply;
  it.receipt.host = siteOf(new URL(target.url)).host;
  if (!known && redirects > 0) it.receipt.notes.push(`redirected:${redirects}`);
  if (reply.kind === "free") return endAsFree(it, reply);
  const { invoice } = reply;
  if (isFlaw(invoice) || invoice.offers.length === 0) return refuseInvoice(it, invoice);
  it.invoice = reply;
  return { ...reply, invoice };
}
