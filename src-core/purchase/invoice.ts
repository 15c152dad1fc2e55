import type { Broken, Invoiced, Trip } from "../carriers/carrier.ts";
import type { Jar } from "../carriers/cookies.ts";
import type { Invoice, Offer } from "../invoice/offer.ts";
import { isFlaw } from "../invoice/offer.ts";
import { readWords } from "../invoice/read-words.ts";
import { readSmallBody } from "../net/body.ts";
import type { Payment } from "../payment/payment.ts";
import type { NewPurchase } from "../payment/same-purchase.ts";
import { checkAutoDeny } from "../policy/check-site.ts";
import type { Site } from "../policy/hosts.ts";
import { siteOf } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { INVOICE_FRESH_MS, MAX_INVOICE_BYTES, PARKED_MS, RESEND_MARGIN_MS } from "../system/limits.ts";
import { takeUpAsked } from "./ask.ts";
import type { Result, Rules } from "./call.ts";
import { LEFT, type Purchase, TOO_MANY_CALLS } from "./context.ts";
import { noteOf, type SignInOutcome, signIn } from "./sign-in.ts";
import { endUnbilled, endUnpayable, type Unbilled } from "./unpaid-verdict.ts";

/** The first, unpaid request. */
export interface Parked {
  reply: Promise<Invoiced | Unbilled | Broken>;
  /** The call that waits for it now. */
  it: Purchase;
  jar: Jar;
  signIn?: SignInOutcome;
  /** Ends it, and frees what it downloaded. */
  drop(): void;
  cancelDrop?(): void;
  /** Set once it has outlasted the call that began it. */
  endWork?(): void;
}

export function isFresh(at: number, offers: readonly Pick<Offer, "expiresAt">[], now: number, chainNow = now): boolean {
  return (
    Math.abs(now - at) < INVOICE_FRESH_MS &&
    offers.every(({ expiresAt }) => expiresAt === null || expiresAt - chainNow > RESEND_MARGIN_MS)
  );
}

function start(it: Purchase, { policies, tokens }: Rules): Parked {
  const { ledger, content, clock } = it.services;
  const controller = new AbortController();
  const spool = content.spool(it.receipt.id, it.call.agent);
  const release = spool.hold();
  const admit = (site: Site): Refusal | undefined => {
    const until = ledger.merchants.autoDeniedUntil(site.host, clock.now());
    return policies.map((policy) => checkAutoDeny(policy, site, until)).find(Boolean);
  };

  it.openJar();
  const trip: Trip = {
    policies,
    tokens,
    admit,
    signal: controller.signal,
    jar: it.jar,
    signIn: (offer, target) => signIn(unpaid.it, offer, target, (outcome) => (unpaid.signIn = outcome)),
  };

  async function run(): Parked["reply"] {
    const answer = await it.carrier.send(it.request, trip);
    if (answer.kind !== "answer") return answer;
    it.endTurn("free");
    const unbilled = (body: Unbilled["body"], start: Uint8Array | null): Unbilled => {
      const words = answer.isError ? readWords(answer.head.headers, start) : null;
      return { kind: "unbilled", answer, body, words, at: clock.now() };
    };
    if (it.call.mode === "quote") {
      const page = answer.isError ? await readSmallBody(answer.body, MAX_INVOICE_BYTES).catch(() => null) : null;
      answer.discard();
      return unbilled(null, page);
    }
    it.call.onAnswer?.({ ...answer.head, body: spool, ageMs: null }, it.receipt.id);
    return spool
      .fill(answer.body, () =>
        unpaid.it.call.onProgress?.({ stage: "download", bytes: spool.size, total: answer.length }),
      )
      .then(() => unbilled(spool, answer.isError && spool.place === "memory" ? spool.bytes : null), answer.explain);
  }

  let isOver = false;
  const reply = run().finally(() => {
    isOver = true;
  });
  const unpaid: Parked = {
    it,
    jar: trip.jar,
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

/** A request that outlasts a model's call is kept going, for the same call to pick up. */
async function sendUnpaid(it: Purchase, rules: Rules): Promise<Invoiced | Unbilled | Broken | Result | typeof LEFT> {
  const { parked, clock } = it.services;
  const { agent, client, mode, caller, signal, tightening } = it.call;
  // On the way it may sign in, under the limits of the call that began it.
  const limits = JSON.stringify([tightening.testOnly, tightening.mandate?.id]);
  const forAny = `${caller} ${mode} ${limits} ${it.request.requestHash} ${it.request.headersHash} ${agent}`;
  // What is fetched with one client's cookies is that client's.
  const forOne = `${client} ${forAny}`;
  const found = [forOne, forAny].find((name) => parked.has(name));
  if (it.mayOnlyCollect && found === undefined) return it.refuse(TOO_MANY_CALLS);
  const unpaid = parked.get(found ?? "") ?? start(it, rules);
  const name = unpaid.jar.mayBorrow ? forOne : forAny;
  parked.delete(found ?? "");
  unpaid.cancelDrop?.();
  unpaid.it = it;

  const reply = await it.until(unpaid.reply);
  if (reply !== LEFT || signal.aborted || parked.has(name)) it.onRelease(unpaid.drop);
  else {
    parked.set(name, unpaid);
    unpaid.endWork ??= it.begin();
    unpaid.cancelDrop = clock.after(PARKED_MS, () => parked.delete(name) && unpaid.drop());
  }
  if (reply === LEFT) return reply;
  it.openJar(unpaid.jar);
  it.signIn = unpaid.signIn;
  if (it.signIn) it.receipt.notes.push(noteOf(it.signIn));
  // A cookie or a sign-in may bring what no other caller would get.
  if (it.signIn === "signed" || !it.jar.isEmpty) it.receipt.privateTo = client;
  // Passes come with invoices and payments, and are renewed by what they open. Any other answer's cookies are not kept.
  if (reply.kind === "invoice" || it.signIn === "signed" || it.jar.isPersonal) it.jar.share();
  return reply;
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
  const { clock, carrier, quoted } = it.services;
  const rules = it.rules();
  if ("kind" in rules) return rules;
  if (approved && it.call.mode === "pay") takeUpAsked(it, approved);
  // An invoice that was made out to another client's cookies is not this one's to pay.
  const isOwn = approved && (approved.cookiesOf ?? it.call.client) === it.call.client;
  const seen = isOwn ? approvedInvoice(approved, clock.now(), it.chainNow(approved)) : undefined;
  if (approved && seen) it.openJar(carrier.jars.ofPayment(approved.id));
  const justQuoted = quoted.take(it);
  // After an earlier payment for it, the request may well be free.
  const known = seen ?? it.invoice ?? (it.earlier || approved ? undefined : justQuoted);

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
  if (reply.kind === "result") return reply;
  if (reply.kind === "failure") return it.refuse(reply.refusal);

  const { target, redirects } = reply.kind === "unbilled" ? reply.answer : reply;
  it.receipt.host = siteOf(new URL(target.url)).host;
  if (!known && redirects > 0) it.receipt.notes.push(`redirected:${redirects}`);
  if (reply.kind === "unbilled") return endUnbilled(it, reply);
  const { invoice } = reply;
  if (isFlaw(invoice) || invoice.offers.length === 0) return endUnpayable(it, reply);
  it.invoice = reply;
  const payable = { ...reply, invoice };
  quoted.keep(it, payable);
  return payable;
}
