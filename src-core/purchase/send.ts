import type { Answer, Broken, SendOptions } from "../carriers/carrier.ts";
import { EventWatch, isEventStream } from "../content/events.ts";
import type { Spool } from "../content/spool.ts";
import type { Offer } from "../invoice/offer.ts";
import type { Credential } from "../invoice/payment-header.ts";
import { LedgerError } from "../ledger/errors.ts";
import { newId } from "../payment/new-id.ts";
import type { Payment, ReservedPayment } from "../payment/payment.ts";
import type { Receipt } from "../payment/receipt.ts";
import type { Refusal } from "../policy/refusal.ts";
import { railOf } from "../rails/rails.ts";
import { messageOf } from "../system/errors.ts";
import { signFor } from "../wallet/gate.ts";
import { adviceOnRepeat } from "./advice.ts";
import type { Result } from "./call.ts";
import { asRefusal, CANCELLED, chargedFor, LEFT, type Purchase, refusedResult, resultOf } from "./context.ts";
import { findPause } from "./facts.ts";
import { judgeOnLeaving } from "./handover.ts";
import type { Held } from "./hold.ts";
import { endUnsent, isSuccess, keep } from "./keep.ts";
import { noteOf, signIn } from "./sign-in.ts";

/** One try at a payment, from signing to its receipt. Calls come and go while it runs. */
export class Sending {
  readonly kind = "sending";
  readonly payment: ReservedPayment;
  /** The call that began it, whose receipt it writes. */
  readonly first: Purchase;
  readonly spool: Spool;
  readonly ended: Promise<Result>;
  /** Set once a successful answer has begun to arrive. */
  answer: Answer | undefined;
  /** Set if that answer is an event stream. */
  events: EventWatch | undefined;
  /** The calls that wait for it now. */
  readonly listeners = new Set<Purchase>();

  constructor(purchase: Purchase, held: Held) {
    const { content, sendings } = purchase.services;
    this.payment = held.payment;
    this.first = purchase;
    this.spool = content.spool(purchase.receipt.id);
    const [release, endWork] = [this.spool.hold(), purchase.begin()];
    sendings.set(this.payment.id, this);
    this.ended = run(purchase, held, this).finally(() => {
      if (sendings.get(this.payment.id) === this) sendings.delete(this.payment.id);
      release();
      endWork();
    });
  }

  /** Offers a successful answer to the calls that wait, and reads any answer to its end. Resolves with what broke it off, if anything. */
  async read(answer: Answer): Promise<Broken | undefined> {
    const { ledger, clock } = this.first.services;
    if (isSuccess(answer)) this.answer = answer;
    if (this.answer && isEventStream(answer.head.headers)) {
      this.events = new EventWatch(answer.head.headers, clock);
      void ledger.owed.write(() => ledger.apply(this.payment.id, { type: "streaming" }));
    }
    for (const listener of this.listeners) this.offerTo(listener);
    const onChunk = (): void => {
      for (const { call } of this.listeners)
        call.onProgress?.({ stage: "download", bytes: this.spool.size, total: answer.length });
    };
    const body = this.events?.follow(answer.body) ?? answer.body;
    const broken = await this.spool.fill(body, onChunk).then(() => undefined, answer.explain);
    // A stream that has said `[DONE]` is whole, however its connection ends.
    return this.events?.isDone && this.spool.place ? undefined : broken;
  }

  /** Lets a call read the answer as it arrives. */
  offerTo(purchase: Purchase): void {
    if (this.answer)
      purchase.call.onAnswer?.(
        { ...this.answer.head, body: this.spool, ageMs: this.ageFor(purchase) },
        purchase.receipt.id,
      );
  }

  ageFor(purchase: Purchase): number | null {
    return purchase === this.first ? null : Math.max(0, purchase.services.clock.now() - this.first.startedAt);
  }
}

/** The one place where a payment is signed. The signature stays in the process until the row is on disk. */
async function sign(purchase: Purchase, { payment, signer, facts }: Held): Promise<Credential | Refusal> {
  const { ledger, clock, fleet } = purchase.services;
  const { offer, reservation } = payment;
  try {
    const onDisk = ledger.durable();
    if (fleet?.joined) {
      const [refusal] = await Promise.all([fleet.reserve(payment, facts, purchase.intent ?? null), onDisk]);
      // What was sent before is already in the fleet's budget, or is from before the fleet.
      if (refusal && (payment.sentAt === null || refusal.code === "paused")) return refusal;
    }
    const signing = railOf(offer.token.network).credential(
      offer as Offer,
      reservation,
      signFor({ kind: "payment", id: payment.id }, signer, { ledger, clock }),
    );
    return (await Promise.all([signing, onDisk]))[0];
  } catch (error) {
    if (error instanceof LedgerError) return asRefusal(error);
    const cause = messageOf(error).split("\n")[0];
    return { code: "signing_failed", message: `The wallet could not sign (${cause}). Nothing was sent; try again.` };
  }
}

const GRANT_ENDED: Refusal = {
  code: "approval_denied",
  rule: "grant",
  message: "The grant ended before this payment was sent, and nothing was paid. A repeat is judged without it.",
};

/**
 * Signing may have taken a while, so a pause or a cancellation gets its last chance on both sides of this write. The end of a
 * grant stops only a payment that can still be released: one that has been sent can settle whether or not it is sent again.
 */
async function markAsSent(purchase: Purchase, payment: Payment): Promise<Refusal | undefined> {
  const { ledger } = purchase.services;
  const stopped = (): Refusal | undefined =>
    findPause(purchase.services, purchase.call) ??
    (purchase.call.signal.aborted && !purchase.hasOtherCaller(payment) ? CANCELLED : undefined);
  const { state, grantId } = payment;
  const hasLostGrant = state === "reserved" && grantId !== undefined && ledger.grants.isOver(grantId);
  const refusal = stopped() ?? (hasLostGrant ? GRANT_ENDED : undefined);
  if (refusal) return refusal;
  await ledger.sharedTransaction(() => ledger.apply(payment.id, { type: "sent" })).committed;
  return stopped();
}

/** Sends the request with its payment, and with whatever else the merchant asks for on the way to the answer. */
async function present(
  purchase: Purchase,
  { payment, rules, jar }: Held,
  credential: Credential,
  draft: Receipt,
): Promise<Answer | Broken> {
  const { ledger, carrier } = purchase.services;
  const { id: paymentId, offer, target, failure } = payment;
  const options: SendOptions = {
    ...rules,
    jar,
    async signIn(signInOffer, at, refusesPayment) {
      // A refusal stands, unless it is because the merchant has already taken the money, and still owes the answer.
      const { state, answer } = ledger.payments.get(paymentId) as Payment;
      if (refusesPayment && (state !== "settled" || answer)) return undefined;
      return signIn(purchase, signInOffer, at, (outcome) => draft.notes.push(noteOf(outcome)), payment);
    },
  };
  const presented = { paymentId, offer: offer as Offer, credential, target, resultAt: failure?.resultAt };
  const reply = await purchase.carrier.pay(purchase.request, options, presented);
  jar.share();
  carrier.jars.keepFor(paymentId, jar);
  return reply;
}

async function run(purchase: Purchase, held: Held, sending: Sending): Promise<Result> {
  const { payment, committed } = held;
  const draft = { ...purchase.receipt };
  const unreserved = await committed?.catch(asRefusal);
  if (unreserved) {
    const unrecorded = { ...draft, paymentId: null, notes: [...draft.notes, "receipt_not_recorded"] };
    return {
      ...refusedResult(unrecorded, unreserved, purchase.services.clock.now()),
      charged: chargedFor(purchase.earlier),
    };
  }

  const credential = await sign(purchase, held);
  if ("code" in credential) return endUnsent(purchase, payment, draft, credential);
  const stopped = await markAsSent(purchase, payment).catch(asRefusal);
  if (stopped) return endUnsent(purchase, payment, draft, stopped);

  const reply = await present(purchase, held, credential, draft);
  if (reply.kind === "failure") return keep(purchase, payment, draft, { spool: sending.spool, broken: reply });

  return keep(purchase, payment, draft, { spool: sending.spool, answer: reply, broken: await sending.read(reply) });
}

/** Begins a try. Until its receipt is written, a call for the same purchase finds it in flight. */
export function send(purchase: Purchase, held: Held): Sending {
  purchase.takeUp(held.payment);
  return new Sending(purchase, held);
}

/** Waits for a try's result for as long as the caller does. */
export async function collect(purchase: Purchase, sending: Sending): Promise<Result> {
  const { call } = purchase;
  const { spool, payment } = sending;
  // Of the calls that get one answer, the first that still waits is told of the charge.
  const isBeside = purchase !== sending.first && purchase.hasOtherCaller(payment);
  purchase.onRelease(spool.hold());
  sending.listeners.add(purchase);
  call.onProgress?.({ stage: "paying" });
  sending.offerTo(purchase);
  // A job's 202 is polled on the same payment, however its caller left it.
  judgeOnLeaving(purchase, () =>
    sending.answer?.verdict === "delivered"
      ? { paymentId: payment.id, receiptId: payment.sending?.receiptId as string, events: sending.events }
      : undefined,
  );
  const waited = await purchase.until(sending.ended);
  sending.listeners.delete(purchase);

  // A repeat would go to the next core, and one that has lost its ledger cannot leave the answer for it.
  const mayComeBack = (): boolean => call.signal.aborted || purchase.services.ledger.isInPlace();
  if (waited === LEFT && purchase.services.sendings.get(payment.id) === sending && mayComeBack()) {
    const next = "It is still under way. Repeat the same call to collect the result; that will not pay again.";
    if (purchase !== sending.first) return purchase.end("payment_in_progress", next);
    // The try writes this call's receipt when it ends. A caller that will read this result needs one now.
    if (call.signal.aborted)
      return resultOf({ ...purchase.receipt, outcome: "payment_in_progress" }, next, { charged: "maybe" });
    return purchase.end("payment_in_progress", next, { found: { id: newId() } });
  }
  const result = await sending.ended;
  if (purchase === sending.first) return result;

  const { outcome, denyCode, http, claim } = result.receipt;
  const found = { denyCode, http, claim, notes: ["joined"] };
  const response = result.response && { ...result.response, ageMs: sending.ageFor(purchase) };
  if (outcome !== "paid_delivered")
    return purchase.end(outcome, result.next, { found, response, retryAt: result.retryAt });
  const next = `An identical call had already begun this purchase. ${adviceOnRepeat(payment)}`;
  return purchase.end(outcome, next, {
    found,
    response,
    ...(isBeside && purchase.hasOtherCaller(payment) && { charged: "no" }),
  });
}
