import { isEventStream } from "../content/events.ts";
import type { KeptAnswer } from "../content/store.ts";
import type { Address } from "../money/catalog.ts";
import type { Payment, ReservedPayment } from "../payment/payment.ts";
import { isNamedBy } from "../payment/resumable.ts";
import { type Match, type NewPurchase, samePurchase } from "../payment/same-purchase.ts";
import { checkResend } from "../policy/decide.ts";
import type { Refusal } from "../policy/refusal.ts";
import { DENIAL_STICKS_MS, LAPSE_OVERDUE_MS, SECOND } from "../system/limits.ts";
import { type Signer, signerOn } from "../wallet/signer.ts";
import { adopt, isNewName } from "./adopt.ts";
import { adviceOnRepeat, refusalFor, refusalOfName } from "./advice.ts";
import { deniedByOwner } from "./ask.ts";
import type { Result } from "./call.ts";
import { LEFT, type Purchase } from "./context.ts";
import { judgeOnLeaving } from "./handover.ts";
import { type Sending, send } from "./send.ts";

/** What the table of the same purchase says of this call, as things stand. It decides nothing on a ledger that is behind. */
export function lookUp(purchase: Purchase): Match {
  const { ledger, content, clock, chain, time, sendings, isOpen } = purchase.services;
  const { call, intent } = purchase;
  const [now, provenNow] = [clock.now(), ledger.provenNow()];
  const found = samePurchase({
    request: purchase.request,
    buyer: call,
    intent,
    refusesRepeats: call.refusesRepeats === true && call.intentId !== undefined,
    byIntent: intent ? ledger.payments.byIntent(intent).filter((one) => isNamedBy(one, intent, provenNow)) : [],
    byRequest: ledger.payments.resumable(purchase.request),
    own: purchase.ownId === undefined ? undefined : ledger.payments.get(purchase.ownId),
    now,
    provenNow,
    find: (id) => ledger.payments.get(id),
    inFlight: ({ id, sending }) => sending !== null && sendings.has(id),
    hasCaller: (payment) => purchase.hasOtherCaller(payment),
    isKept: (payment) => content.delivered(payment) !== undefined,
    isOpen,
    blockTime: ({ offer }) => ledger.blockTime(offer.token.network),
    chainNow(payment) {
      const { network } = payment.offer.token;
      const mustAsk = !purchase.chainReads.has(network) && time.read(network, payment.reservation.payer).isUnread;
      return mustAsk ? "unasked" : purchase.chainNow(payment);
    },
    chain(payment) {
      const { network } = payment.offer.token;
      const { validBefore, payer } = payment.reservation;
      if (!purchase.chainReads.has(network)) return "unasked";
      const isOverdue = purchase.chainNow(payment) > validBefore * SECOND + LAPSE_OVERDUE_MS;
      const isReadable = purchase.chainReads.get(network) && chain.view(network, payer)?.problem === null;
      return isReadable && !isOverdue ? "deciding" : "unreadable";
    },
  });
  purchase.earlier = "replaces" in found ? found.replaces[0] : "payment" in found ? found.payment : undefined;
  // This comes last, so that a call which a full disk stops still knows that its purchase may have been charged.
  return ledger.owed.settle() ? lookUp(purchase) : found;
}

export async function readChain(purchase: Purchase, network: string, payer: Address): Promise<void> {
  const { time, draws } = purchase.services;
  const reserveRead = draws?.refresh(network);
  purchase.chainReads.set(network, await time.refresh(network, payer));
  if (reserveRead) await reserveRead;
}

function replay(purchase: Purchase, payment: ReservedPayment): Result {
  const { ledger, content, clock } = purchase.services;
  const { receiptId, at, whole: _, ...answer } = content.delivered(payment) as KeptAnswer;
  const isFirst = payment.delivery === "delivered" && !purchase.hasOtherCaller(payment);
  const { http = null, claim = null } = ledger.records.receipt(receiptId) ?? {};
  const ageMs = Math.max(0, clock.now() - at);
  purchase.takeUp(payment);
  // All of a kept stream has come, so a caller that leaves it was not waiting.
  const events = isEventStream(answer.headers) ? { stateAt: () => "moving" as const } : undefined;
  judgeOnLeaving(purchase, () => ({ paymentId: payment.id, receiptId, events }));
  const next = `An earlier call bought this ${Math.round(ageMs / SECOND)} s ago${isFirst ? " and did not get it" : ""}. ${adviceOnRepeat(payment)}`;
  return purchase.end("paid_delivered", next, {
    found: { http, claim, notes: ["replayed"] },
    response: { ...answer, ageMs },
    ...(!isFirst && { charged: "no" }),
  });
}

const ALREADY_SIGNED = "This purchase was already signed for. The real call would pick it up, and pay nothing more.";

/** Acts on a payment that is already signed for. Nothing here can make a new authorization. */
function resume(
  purchase: Purchase,
  kind: "join" | "replay" | "resend",
  payment: ReservedPayment,
  signer: Signer | Refusal | undefined,
): Result | Sending {
  const { ledger, sendings } = purchase.services;
  purchase.concerns(payment);
  const wouldResume = (): Result => purchase.end("dry_run", ALREADY_SIGNED, { decision: "would_pay" });

  if (kind !== "resend") {
    if (purchase.call.mode !== "pay") return wouldResume();
    if (kind === "replay") return replay(purchase, adopt(purchase, payment));
    purchase.takeUp(adopt(purchase, payment));
    return sendings.get(payment.id) as Sending;
  }
  const rules = purchase.rules();
  if ("kind" in rules) return rules;
  if (!signer || "code" in signer) return signer ? purchase.refuse(signer) : purchase.gone();
  const facts = purchase.facts(payment, rules, null);
  const refusal = checkResend(rules.policies, facts, payment.grantId !== undefined);
  if (refusal) return purchase.refuse(refusal);
  if (signer.address !== payment.reservation.payer) {
    const message = `This purchase was signed for by another wallet, ${payment.reservation.payer}, and only that one can send it again.`;
    return purchase.refuse({ code: "wallet_missing", message });
  }
  if (purchase.call.mode !== "pay") return wouldResume();
  purchase.note("resent");
  const jar = purchase.openJar(purchase.services.carrier.jars.ofPayment(payment.id));
  const retried = ledger.transaction(() =>
    ledger.apply<ReservedPayment>(adopt(purchase, payment).id, { type: "retried", receiptId: purchase.receipt.id }),
  );
  return send(purchase, { kind: "held", payment: retried, rules, signer, facts, jar });
}

/** Finds what an earlier purchase of the same request means for this call, and takes that purchase up if it can. */
export async function match(
  purchase: Purchase,
): Promise<Result | Sending | NewPurchase | { kind: "waiting"; payment: Payment }> {
  const { ledger, wallet, fleet } = purchase.services;
  let signer: Signer | Refusal | undefined;
  /** A payment that the fleet has been told also answers this call's `intentId`. */
  let claimedId: string | undefined;
  const unclaim = (id: string): unknown => fleet?.rename(id, ledger.payments.get(id)?.intentIds ?? [], null);
  try {
    // After each wait the ledger is looked at afresh, so what is finally done rests on what was read in the same turn.
    while (!purchase.left) {
      const found = lookUp(purchase);
      switch (found.kind) {
        case "buy":
          return found;
        case "waiting":
          return { kind: "waiting", payment: found.payment };
        case "ask_chain":
          await purchase.until(readChain(purchase, found.payment.offer.token.network, found.payment.reservation.payer));
          continue;
        case "join":
        case "replay":
        case "resend": {
          const { kind, payment } = found;
          signer = wallet.ready() ?? signer;
          if (kind === "resend" && !signer) {
            const unlocked = await purchase.until(wallet.unlock());
            if (unlocked !== LEFT) signer = unlocked;
          } else if (fleet?.joined && isNewName(purchase, payment) && claimedId === undefined) {
            const intent = purchase.intent as string;
            claimedId = payment.id;
            const refusal = await fleet.rename(payment.id, [...payment.intentIds, intent], intent);
            if (refusal) return purchase.refuse(refusal, { charged: "no" });
          } else if (claimedId !== undefined && claimedId !== payment.id && isNewName(purchase, payment)) {
            await unclaim(claimedId);
            claimedId = undefined;
          } else return resume(purchase, kind, payment, signer && signerOn(signer, payment.offer.token.network));
          continue;
        }
        case "intent_conflict":
        case "intent_taken":
          return purchase.refuse(refusalOfName(purchase, found.kind));
        case "denied": {
          // The denial holds for every agent, but the payment and the owner's note are only its own agent's to know of.
          const isOwn = found.payment.agent === purchase.call.agent;
          if (isOwn) purchase.concerns(found.payment);
          return purchase.refuse({
            ...deniedByOwner(isOwn ? found.payment.note : null),
            retryAt: found.payment.changedAt + DENIAL_STICKS_MS,
          });
        }
        default: {
          const refusal = refusalFor(purchase, found.kind, found.payment);
          purchase.concerns(found.payment);
          return purchase.refuse(refusal, refusal.code === "duplicate_intent" ? { charged: "no" } : {});
        }
      }
    }
    return purchase.gone();
  } finally {
    // Both ids were claimed while it was in doubt. If this word is lost they both stay so, which pays nothing twice.
    if (claimedId !== undefined) void unclaim(claimedId);
  }
}
