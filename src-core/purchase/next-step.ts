import { isDelivered, isHeld, isReserved, type Payment, type ReservedPayment } from "../payment/payment.ts";
import type { Repeat } from "../policy/facts.ts";
import {
  APPROVAL_LIFETIME_MS,
  COLLECT_WINDOW_MS,
  DENIAL_STICKS_MS,
  REPAY_APPROVAL_MS,
  RESEND_MARGIN_MS,
  SECOND,
} from "../system/limits.ts";
import type { PaidRequest } from "./request.ts";

/** What a call does, given the earlier payments that may be the same purchase. */
export type Step =
  | { kind: "join" | "collect" | "resend"; payment: ReservedPayment }
  /** Its `intentId` was delivered and handed over, or was paid for and will never be again. */
  | { kind: "duplicate" | "paid_for_nothing"; payment: ReservedPayment }
  | { kind: "retry_after" | "expiring"; payment: ReservedPayment }
  | { kind: "conflict" }
  | { kind: "wait" | "denied"; payment: Payment; replaces: ReservedPayment[] }
  | { kind: "buy"; approved: Payment | null; repeat: Repeat | null; replaces: ReservedPayment[] };

export interface Situation {
  request: Pick<PaidRequest, "requestHash" | "headersHash">;
  agent: string;
  hasIntent: boolean;
  /** Payments bound to the call's `intentId`. */
  byIntent: readonly Payment[];
  /** Unfinished payments with the same method, URL and body, whoever made them. */
  byRequest: readonly Payment[];
  now: number;
  find(paymentId: string): Payment | undefined;
  inFlight(payment: Payment): boolean;
  /** The header hashes of the calls that are waiting for it, or are being handed it. */
  attendants(payment: Payment): readonly string[];
  /** The chain should have decided it by now, and cannot be read. */
  unverifiable(payment: ReservedPayment): boolean;
}

interface Candidate {
  payment: Payment;
  byIntent: boolean;
}

/** Retries change tokens, trace headers and intent ids, so the same agent also takes up what nobody is waiting for. */
function candidates({ request, agent, hasIntent, byIntent, byRequest, attendants }: Situation): Candidate[] {
  const own = byRequest.filter((payment) => payment.agent === agent && !byIntent.some(({ id }) => id === payment.id));
  const isNamed = (payment: Payment): boolean =>
    !hasIntent && [payment.headersHash, ...attendants(payment)].includes(request.headersHash);
  const others = [
    ...own.filter(isNamed),
    ...own.filter((payment) => !isNamed(payment) && attendants(payment).length === 0),
  ];
  return [
    ...byIntent.map((payment) => ({ payment, byIntent: true })),
    ...others.map((payment) => ({ payment, byIntent: false })),
  ];
}

/**
 * An approval covers one payment. The doubt about the earlier one stands again if that one came to nothing, and for a
 * call that cannot take it up: nothing else would keep such a call from signing a third.
 */
function isSuperseded({ supersededBy }: Payment, situation: Situation): boolean {
  const later = supersededBy === null ? undefined : situation.find(supersededBy);
  if (later === undefined) return false;
  if (later.delivery === "handed_over") return true;
  const counts = isHeld(later) || later.state === "settled" || isDelivered(later);
  return counts && candidates(situation).some(({ payment }) => payment.id === later.id);
}

/** What one signed payment asks of a new call: a step, the owner's approval for another payment, or nothing. */
function claimOf(payment: ReservedPayment, byIntent: boolean, situation: Situation): Step | Repeat | undefined {
  const { now } = situation;
  if (situation.inFlight(payment) && payment.state !== "released") return { kind: "join", payment };
  if (isDelivered(payment)) {
    const fresh = byIntent || now - (payment.content?.at ?? 0) < COLLECT_WINDOW_MS;
    if (payment.delivery === "delivered" && fresh) return { kind: "collect", payment };
    return byIntent ? { kind: "duplicate", payment } : undefined;
  }
  const resend: Step = { kind: (payment.retryAt ?? 0) > now ? "retry_after" : "resend", payment };
  const superseded = isSuperseded(payment, situation);
  if (isHeld(payment) && !superseded) {
    const left = payment.reservation.validBefore * SECOND - now;
    if (left >= RESEND_MARGIN_MS) return resend;
    return left < 0 && situation.unverifiable(payment) ? "unverified" : { kind: "expiring", payment };
  }
  if (payment.state !== "settled") return undefined;
  if (!byIntent && superseded) return undefined;
  if (!payment.resentSettled) return resend;
  if (byIntent) return { kind: "paid_for_nothing", payment };
  const since = Math.max(payment.changedAt, payment.lastAttemptAt ?? 0, payment.retryAt ?? 0);
  return now - since < REPAY_APPROVAL_MS ? "paid_before" : undefined;
}

/** The table of "the same purchase" in docs/payments.md, as a pure function. */
export function nextStep(situation: Situation): Step {
  const { request, now } = situation;
  if (situation.byIntent.some(({ requestHash }) => requestHash !== request.requestHash)) return { kind: "conflict" };

  const earlier = candidates(situation);
  const replaces: ReservedPayment[] = [];
  let repeat: Repeat | null = null;
  for (const { payment, byIntent } of earlier) {
    if (!isReserved(payment)) continue;
    const claim = claimOf(payment, byIntent, situation);
    if (typeof claim === "object") return claim;
    if (claim === undefined) continue;
    repeat ??= claim;
    replaces.push(payment);
  }

  // An approval covers the exact request that the owner saw, headers included.
  const asked = earlier
    .map(({ payment }) => payment)
    .filter(
      ({ headersHash, createdAt }) => headersHash === request.headersHash && now - createdAt < APPROVAL_LIFETIME_MS,
    );
  const approved = asked.find(({ state }) => state === "approved");
  if (approved) return { kind: "buy", approved, repeat, replaces };
  // A denial holds whatever the agent calls itself and whichever headers it tries.
  const denied = situation.byRequest.find(
    ({ state, changedAt }) => state === "denied" && now - changedAt < DENIAL_STICKS_MS,
  );
  const waiting = asked.find(({ state }) => state === "waiting");
  if (waiting) return { kind: "wait", payment: waiting, replaces };
  return denied ? { kind: "denied", payment: denied, replaces } : { kind: "buy", approved: null, repeat, replaces };
}
