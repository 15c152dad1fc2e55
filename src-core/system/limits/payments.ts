import { DAY, HOUR, MINUTE, MiB, SECOND } from "./units.ts";

// Authorizations

/** The official facilitator refuses an authorization with less than this left. */
export const MIN_LIFETIME_SECONDS = 6;
/** Used when an invoice names no lifetime. */
export const DEFAULT_LIFETIME_SECONDS = 300;
/** validAfter lies this far back, because the chain's clock and ours differ. */
export const CLOCK_SKEW_SECONDS = 600;
/** A resend needs the facilitator's minimum, and a moment to travel. */
export const RESEND_MARGIN_MS = (MIN_LIFETIME_SECONDS + 1) * SECOND;

/** A remote signer that takes longer has failed, and the payment's hold is released. */
export const SIGN_TIMEOUT_MS = 15 * SECOND;

// This machine's clock

/** Two clocks this close agree: a block and a `Date` header are stamped in whole seconds, and take time to arrive. */
export const CLOCKS_AGREE_MS = 10 * SECOND;
/** A merchant this close to the newest block bears it out. It allows for a slow chain and a slow reading. */
export const WITNESSES_AGREE_MS = 30 * SECOND;
/** A larger error is not corrected. It is also the most by which a lying endpoint can lengthen a signature's life. */
export const MAX_CLOCK_CORRECTION_MS = 10 * MINUTE;
/** The oldest that the newest block may be, by whether another clock bears this one out. If this one is wrong after all, a signature lives that much longer. */
export const LONGEST_CHAIN_LAG_MS = { alone: DAY, witnessed: 30 * DAY } as const;
/** A clock that moves this much further than the monotonic one was set, or the machine slept. */
export const CLOCK_JUMP_MS = 2 * SECOND;

// The same purchase

/** How old an answer that nobody received may be. A model is told its age, and a program would take it for fresh. */
export const COLLECT_WINDOW_MS = { model: DAY, program: 10 * MINUTE } as const;
/** How long a new intentId takes over an abandoned payment for the same request. */
export const TAKE_OVER_MS = HOUR;
/** After this many payments for one request that nobody collected, within the window, the next needs the owner. */
export const MAX_UNCOLLECTED = 3;
export const UNCOLLECTED_WINDOW_MS = 10 * MINUTE;
/** A body of known length up to this is handed over together with its headers. It is also the library's buffer. */
export const HANDED_WHOLE_BYTES = MiB;
/** A program that closes this soon after the headers wanted only the status. No deadline is so short. */
export const STATUS_ONLY_MS = 100;
/** An event stream is flowing for this long after each event. */
export const FLOWING_MS = SECOND;
/** A caller that left a stream between two events is back within this time if it is retrying. Later it is asking anew. */
export const STALLED_COLLECT_MS = 30 * SECOND;
/** An `Idempotency-Key` names its purchase for this long, which outlasts a job's restarts. Merchants forget theirs too. */
export const KEY_LIFETIME_MS = 7 * DAY;
/** How long an unpaid request that outlasted a model's call goes on, for the same call to pick up. */
export const PENDING_REQUEST_MS = 10 * MINUTE;
/** Deeper JSON is compared byte for byte. */
export const MAX_REQUEST_JSON_DEPTH = 128;
/** After a payment that settled and delivered nothing, paying again needs the owner for this long. */
export const REPAY_APPROVAL_MS = HOUR;
/** A cancellation can cross the answer on its way; for this long it takes the hand-over back. */
export const LATE_CANCEL_MS = 5 * SECOND;
/** How long "the price that was just quoted" stays just. */
export const QUOTE_MEMORY_MS = 10 * MINUTE;

// Auto-deny

/**
 * Failures within `incidentMs` of the first are one incident, since a redeploy drops every open call together. From
 * `incidents` of them in `windowMs`, a host is blocked if they outnumber its deliveries, and otherwise rests.
 */
export const STRIKES = {
  incidentMs: MINUTE,
  incidents: 2,
  windowMs: 7 * DAY,
  blockMs: 7 * DAY,
  firstRestMs: MINUTE,
  longestRestMs: HOUR,
};

// Guards

/** Advice is not worth a long wait, and a verdict that can block is. */
export const GUARD_TIMEOUT_MS = { advisory: 2 * SECOND, enforce: 13 * SECOND } as const;

/** mppx 0.8 and older give one challenge to all who ask in one millisecond. Each round of asking again parts most of them. */
export const MAX_NEW_CHALLENGES = 12;

/** A merchant that repeats its challenge may make a new one only when its clock's second changes. */
export const SAME_CHALLENGE_WAIT_MS = SECOND;
