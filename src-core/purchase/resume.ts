import type { ReservedPayment } from "../payment/payment.ts";
import { checkResend } from "../policy/decide.ts";
import { POLL_BUSY_MS, SECOND } from "../system/limits.ts";
import { chargedFor } from "./attempt.ts";
import type { Ending } from "./call.ts";
import type { Rules } from "./deps.ts";
import { AGAIN, type Errand, type StepResult } from "./errand.ts";
import { closeInterrupted } from "./housekeeping.ts";

/** The steps of a call whose purchase was already signed for. None of them can make a new authorization. */

/** About how long after its expiry the chain shows a payment as lapsed. */
const LAPSE_DELAY_MS = 6 * SECOND + 2 * POLL_BUSY_MS;

function wouldResume({ attempt }: Errand): Ending {
  return attempt.end(
    "dry_run",
    "This purchase was already signed for. The real call would pick it up, and pay nothing more.",
    { decision: "would_pay" },
  );
}

export function join(errand: Errand, payment: ReservedPayment): StepResult | Promise<StepResult> {
  const { attempt, deps, flights } = errand;
  attempt.concerns(payment);
  if (attempt.call.mode !== "pay") return wouldResume(errand);
  deps.ledger.bindIntent(attempt.receipt.intentId, payment.id);
  errand.endTurn();
  return flights.join({ attempt, request: errand.request, payment });
}

export function collect(errand: Errand, payment: ReservedPayment): StepResult {
  const {
    attempt,
    deps: { ledger },
    handovers,
  } = errand;
  const response = handovers.find(payment);
  const delivery = payment.content && ledger.record(payment.content.receiptId);
  if (!response || !delivery) {
    ledger.update(payment.id, { delivery: "none", content: null });
    return AGAIN;
  }
  attempt.concerns(payment);
  if (attempt.call.mode !== "pay") return wouldResume(errand);
  ledger.bindIntent(attempt.receipt.intentId, payment.id);
  Object.assign(attempt.receipt, { http: delivery.http, claim: delivery.claim, notes: ["collected"] });
  const next = `An earlier call paid for this ${Math.round((response.ageMs ?? 0) / SECOND)} s ago and did not get it. Nothing more was paid.`;
  const ending = attempt.end("paid_delivered", next, { response });
  const handover = handovers.attend(payment.id, errand.request.headersHash);
  handovers.arrived(payment.id, response);
  return { ...ending, handover };
}

export function resend(errand: Errand, payment: ReservedPayment, rules: Rules): StepResult | Promise<StepResult> {
  const { attempt, deps, request, signer } = errand;
  if (!signer) return errand.unlockWallet();
  if (payment.openReceiptId !== null) {
    closeInterrupted(deps, payment);
    return AGAIN;
  }
  attempt.concerns(payment);
  if ("code" in signer) return attempt.refuse(signer);
  const facts = errand.facts(payment.offer, payment.target, rules, null);
  const refusal = checkResend(rules.policies, facts);
  if (refusal) return attempt.refuse(refusal);
  if (signer.address !== payment.reservation.payer) {
    return attempt.refuse({
      code: "wallet_missing",
      message: `This purchase was signed for by another wallet, ${payment.reservation.payer}, and only that one can send it again.`,
    });
  }
  if (attempt.call.mode !== "pay") return wouldResume(errand);
  attempt.receipt.notes.push("resent");
  const reopened = deps.ledger.transaction(() => {
    deps.ledger.bindIntent(attempt.receipt.intentId, payment.id);
    return deps.ledger.update<ReservedPayment>(payment.id, { openReceiptId: attempt.receipt.id });
  });
  errand.endTurn();
  return errand.flights.launch({ attempt, request, rules, signer, facts, payment: reopened });
}

export function comeBack({ attempt, deps }: Errand, payment: ReservedPayment, why: "retry_after" | "expiring"): Ending {
  attempt.concerns(payment);
  if (attempt.call.mode === "pay") deps.ledger.bindIntent(attempt.receipt.intentId, payment.id);
  const lapsesAt = Math.max(payment.reservation.validBefore * SECOND, deps.clock.now()) + LAPSE_DELAY_MS;
  const retryAt = why === "retry_after" ? (payment.retryAt as number) : lapsesAt;
  const when = `Repeat the same call after ${new Date(retryAt).toISOString()}`;
  return attempt.refuse(
    why === "retry_after"
      ? {
          code: "retry_after",
          retryAt,
          message: `${payment.host} asked for a pause before the payment is sent again. ${when}.`,
        }
      : {
          code: "authorization_expiring",
          retryAt,
          message: `An earlier payment for this request is too near its expiry to send again, and may still go through. ${when}, when the chain has decided.`,
        },
  );
}

export function refuseDuplicate({ attempt }: Errand, payment: ReservedPayment): Ending {
  attempt.concerns(payment);
  const message = `This intentId was already bought and delivered (receipt ${payment.content?.receiptId}). To buy it again, use a new intentId.`;
  return attempt.refuse({ code: "duplicate_intent", message }, { charged: "no" });
}

export function refusePaidForNothing({ attempt }: Errand, payment: ReservedPayment): Ending {
  attempt.concerns(payment);
  const message = `This intentId was paid for, and ${payment.host} did not deliver. It will not be paid again. Tell the owner, or use another source.`;
  return attempt.refuse({ code: "already_paid", message }, { charged: chargedFor(payment) });
}
