import type { Repeat } from "../policy/facts.ts";
import {
  COLLECT_WINDOW_MS,
  DENIAL_STICKS_MS,
  MAX_RETRY_AFTER_MS,
  MAX_UNCOLLECTED,
  REPAY_APPROVAL_MS,
  RESEND_MARGIN_MS,
  SAFE_UNRECEIVED_MS,
  SECOND,
  TAKE_OVER_MS,
  UNCOLLECTED_WINDOW_MS,
} from "../system/limits.ts";
import { type Buyer, mayBeRetry, mayRepeat } from "./buyer.ts";
import { hasExpired } from "./lapse.ts";
import {
  approvalExpiresAt,
  isAsked,
  isDelivered,
  isHeld,
  isPaid,
  isReserved,
  type Payment,
  type ReservedPayment,
  reachedMerchant,
} from "./payment.ts";
import { asksTheSame, differsInTokenAlone, isSameRequest, type PaidRequest } from "./request.ts";
import { isAnswered, isLetGo, isPolling, owesLastPoll, undeliveredSince } from "./resumable.ts";

/** A new call, and all that is known of the earlier payments that may be the same purchase. */
export interface Situation {
  request: PaidRequest;
  buyer: Buyer;
  intent: string | undefined;
  /** An `intentId` whose answer was received gets it again only with its buyer's secret. */
  refusesRepeats: boolean;
  /** The payments under the call's `intentId`, newest first. */
  byIntent: readonly Payment[];
  /** Unfinished payments with the same method, URL and body, whoever made them, oldest first. */
  byRequest: readonly Payment[];
  /** The payment that this call has already waited for. */
  own: Payment | undefined;
  now: number;
  /** As much of `now` as a block has borne out. */
  provenNow: number;
  find(paymentId: string): Payment | undefined;
  inFlight(payment: Payment): boolean;
  /** Another call waits for it, or is being handed its answer. */
  hasCaller(payment: Payment): boolean;
  isKept(payment: Payment): boolean;
  isOpen(connection: string): boolean;
  /** The time on its chain, unless that has to be read first. */
  chainNow(payment: ReservedPayment): number | "unasked";
  /** The time of the newest block that has been read on its chain. */
  blockTime(payment: Payment): number;
  /** Whether this call has asked the chain about it, and if so whether the chain can be expected to decide. */
  chain(payment: ReservedPayment): "unasked" | "deciding" | "unreadable";
}

export type Refused = "duplicate" | "content_gone" | "paid_for_nothing" | "retry_after" | "expiring";

/** `replaces` are the earlier payments that make a new one the owner's decision. */
export interface NewPurchase {
  kind: "buy";
  approved: Payment | null;
  repeat: Repeat | null;
  replaces: ReservedPayment[];
}

export type Match =
  | NewPurchase
  | { kind: "waiting" | "denied"; payment: Payment; replaces: ReservedPayment[] }
  | { kind: "join" | "replay" | "resend" | Refused; payment: ReservedPayment }
  /** The chain has to be read before the table can decide. */
  | { kind: "ask_chain"; payment: ReservedPayment }
  /** The `intentId` names another method, URL or body; or it was paid for another agent, client or headers. */
  | { kind: "intent_conflict" | "intent_taken" };

function isAbandoned(payment: Payment, { hasCaller, inFlight }: Situation): boolean {
  // A caller that is being told of a failure has no further use for the payment.
  return !hasCaller(payment) || !(isAsked(payment) || inFlight(payment) || isDelivered(payment));
}

/** Whether a payment for the same request, and not under the call's own `intentId`, is this call's to use. */
function isAvailable(payment: Payment, situation: Situation): boolean {
  const { own, intent, buyer, now, inFlight, isOpen } = situation;
  if (payment.id === own?.id) return true;
  if (!mayBeRetry(buyer, payment, isOpen)) return false;
  const isTwin = buyer.caller === "model" && payment.connection === buyer.connection;
  if (intent === undefined) return isTwin || isAbandoned(payment, situation);
  const lastHeardOf = Math.max(
    payment.createdAt,
    payment.sentAt ?? 0,
    payment.answer?.at ?? payment.failure?.since ?? 0,
  );
  const isRecent = inFlight(payment) || now - lastHeardOf < TAKE_OVER_MS;
  return isRecent && payment.delivery !== "received" && isAbandoned(payment, situation);
}

/** The rows for a final answer. "lost" means that nobody got it and Purser no longer has it, which is as if it had never come. */
function matchAnswer(payment: ReservedPayment, named: boolean, situation: Situation): Match | "lost" | undefined {
  const { now, intent, buyer, refusesRepeats, own } = situation;
  const received = payment.delivery === "received";
  const age = now - (payment.answer?.at ?? 0);
  const wanted = named
    ? !received || !refusesRepeats || payment.secret !== undefined
    : !received && age < (intent === undefined ? COLLECT_WINDOW_MS[buyer.caller] : TAKE_OVER_MS);
  if ((wanted || payment.id === own?.id) && situation.isKept(payment)) return { kind: "replay", payment };
  if (wanted && !received && !payment.answer?.deleted && age < SAFE_UNRECEIVED_MS) return "lost";
  return named && isPaid(payment) ? { kind: wanted ? "content_gone" : "duplicate", payment } : undefined;
}

/** The rows for an authorization that has brought no final answer. */
function matchUnanswered(payment: ReservedPayment, named: boolean, situation: Situation): Match | Repeat | undefined {
  const { now } = situation;
  const waitMs = (payment.failure?.retryAt ?? 0) - now;
  // A wait that is far longer than any merchant is granted was dated by a wrong clock.
  const resend: Match = { kind: waitMs > 0 && waitMs < 2 * MAX_RETRY_AFTER_MS ? "retry_after" : "resend", payment };
  const canResend = payment.offer.wire !== undefined;
  if (isHeld(payment)) {
    const chainNow = situation.chainNow(payment);
    if (chainNow === "unasked") return { kind: "ask_chain", payment };
    const left = payment.reservation.validBefore * SECOND - chainNow;
    // Signed by a clock that was ahead: it is no use now, and may yet be spent.
    const isEarly = payment.reservation.validAfter * SECOND > chainNow;
    const isLive = left >= RESEND_MARGIN_MS && canResend && !isEarly;
    if (isLive && !isPolling(payment)) return resend;
    const chain = situation.chain(payment);
    if (chain === "unasked") return { kind: "ask_chain", payment };
    if (isLive) return resend;
    const isUndecidable = isEarly || (left < 0 && chain === "unreadable");
    return isUndecidable && !payment.seenSpent ? "unverified" : { kind: "expiring", payment };
  }
  if (!reachedMerchant(payment)) return undefined;
  if (!named && now - undeliveredSince(payment) >= REPAY_APPROVAL_MS) return undefined;
  if (!payment.lastTryUsed && canResend) return resend;
  return named ? { kind: "paid_for_nothing", payment } : "paid_before";
}

/** An approval to pay again covers one payment. If that one comes to nothing, the doubt about the earlier one stands again. */
function isSuperseded({ supersededBy }: Payment, named: boolean, { find, byIntent }: Situation): boolean {
  const later = supersededBy === null ? undefined : find(supersededBy);
  if (!later || !(isPaid(later) || isAnswered(later))) return false;
  return !named || byIntent.some(({ id }) => id === later.id);
}

/**
 * Cookies and a remote session are no part of a request, but may say who is asking. This call may be another person's, who must
 * not get the answer, or the buyer's after a restart, who must not pay twice. Only the owner can tell.
 */
function matchOthersCookies(payment: ReservedPayment, situation: Situation): Repeat | undefined {
  if (!isAbandoned(payment, situation) || !isPaid(payment) || isSuperseded(payment, false, situation)) return undefined;
  // This call may have waited for the same approval, which gives it no claim on the answer.
  const match = matchSigned(payment, false, { ...situation, own: undefined });
  return typeof match === "object" ? "others_cookies" : match;
}

/** What one signed payment asks of a new call: a step, the owner's approval for another payment, or nothing. */
function matchSigned(payment: ReservedPayment, named: boolean, situation: Situation): Match | Repeat | undefined {
  if (!named && isLetGo(payment, situation.now)) return undefined;
  if (situation.inFlight(payment) && payment.state !== "released") return { kind: "join", payment };
  if (isAnswered(payment) && !isPolling(payment) && !owesLastPoll(payment, situation.now)) {
    const match = matchAnswer(payment, named, situation);
    // Once the 202 has been given again, a result that may have been missed is like any that was paid for and never came.
    if (match !== "lost" && (match || !payment.answer?.missedPoll)) return match;
  }
  return isSuperseded(payment, named, situation) ? undefined : matchUnanswered(payment, named, situation);
}

function matchEarlier(payment: ReservedPayment, named: boolean, situation: Situation): Match | Repeat | undefined {
  const isAnothers = !named && payment.cookiesOf !== undefined && payment.cookiesOf !== situation.buyer.connection;
  return isAnothers ? matchOthersCookies(payment, situation) : matchSigned(payment, named, situation);
}

/**
 * For a payment that asks nothing of a call by this machine's clock. If it still would by the time that blocks have shown, and
 * none has shown even its authorization to have expired, that clock may have jumped ahead.
 */
function matchUnproven(payment: ReservedPayment, named: boolean, situation: Situation): Match | Repeat | undefined {
  const mayHavePaid = isHeld(payment) || reachedMerchant(payment);
  if (!mayHavePaid || hasExpired(payment.reservation, situation.blockTime(payment) / SECOND)) return undefined;
  if (!matchEarlier(payment, named, { ...situation, now: situation.provenNow })) return undefined;
  if (isSuperseded(payment, named, situation)) return undefined;
  const chain = situation.chain(payment);
  if (chain === "unasked") return { kind: "ask_chain", payment };
  return chain === "unreadable" ? "unverified" : undefined;
}

/** A retry with a refreshed token cannot be told from another user's call, so a run of them goes to the owner. */
function hasRunOfUncollected(situation: Situation): boolean {
  const { buyer, request, now, byRequest, isOpen } = situation;
  const isUncollected = (payment: Payment): boolean =>
    payment.agent === buyer.agent &&
    payment.user === request.user &&
    mayBeRetry(buyer, payment, isOpen) &&
    isPaid(payment) &&
    Math.abs(now - (payment.reservation?.at ?? 0)) < UNCOLLECTED_WINDOW_MS &&
    payment.delivery !== "received" &&
    !payment.streams &&
    !payment.left &&
    isAbandoned(payment, situation);
  return byRequest.filter(isUncollected).length >= MAX_UNCOLLECTED;
}

/** A payment that can be used comes before one that can only be waited for, and that before a refusal. */
const PRECEDENCE: readonly (readonly Match["kind"][])[] = [["join", "replay", "resend"], ["ask_chain"]];

/** The table of "the same purchase" in docs/reference/payments.md. */
export function samePurchase(situation: Situation): Match {
  const { request, buyer, now, own, byIntent, byRequest } = situation;
  const isSame = (payment: Payment): boolean => isSameRequest(buyer.agent, request, payment);
  const isOpenAsk = (payment: Payment): boolean => isAsked(payment) && now < approvalExpiresAt(payment);

  // An id whose payments have all come to nothing is free again.
  const paid = byIntent.filter(isPaid);
  if ([...paid, ...byIntent.filter(isOpenAsk)].some((payment) => !asksTheSame(request, payment)))
    return { kind: "intent_conflict" };
  const named = byIntent.filter(
    (payment) =>
      mayRepeat(buyer, payment, situation.isOpen) && (isSame(payment) || differsInTokenAlone(buyer, request, payment)),
  );
  if (paid.length > 0 && !named.some(isPaid)) return { kind: "intent_taken" };

  const isOther = (payment: Payment): boolean =>
    isSame(payment) && !named.some(({ id }) => id === payment.id) && isAvailable(payment, situation);
  // A twin of this call may have finished the payment that both were waiting for.
  const others = (own && !byRequest.some(({ id }) => id === own.id) ? [own, ...byRequest] : byRequest).filter(isOther);
  const signed = [...named, ...(paid.length > 0 ? [] : others)].filter(isReserved).map((payment) => {
    const isNamed = named.includes(payment);
    return { payment, match: matchEarlier(payment, isNamed, situation) ?? matchUnproven(payment, isNamed, situation) };
  });

  const steps = signed.flatMap(({ match }) => (typeof match === "object" ? match : []));
  const [step = steps[0]] = PRECEDENCE.flatMap((kinds) => steps.filter(({ kind }) => kinds.includes(kind)));
  if (step) return step;

  const doubts = signed.filter(({ match }) => match !== undefined);
  const replaces = doubts.map(({ payment }) => payment);
  const repeat = (doubts[0]?.match as Repeat | undefined) ?? (hasRunOfUncollected(situation) ? "uncollected" : null);

  const asked = [...named, ...others].filter(isOpenAsk);
  const ask = asked.find(({ id }) => id === own?.id) ?? asked.find(({ state }) => state === "approved") ?? asked[0];
  if (ask?.state === "waiting") return { kind: "waiting", payment: ask, replaces };
  // A denial holds whatever the agent calls itself and whichever headers it tries.
  const denied = byRequest.find(
    ({ state, changedAt }) => state === "denied" && Math.abs(now - changedAt) < DENIAL_STICKS_MS,
  );
  if (denied && (!ask || denied.id === own?.id)) return { kind: "denied", payment: denied, replaces };
  return { kind: "buy", approved: ask ?? null, repeat, replaces };
}
