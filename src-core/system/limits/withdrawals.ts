import { DAY, MINUTE, SECOND } from "./units.ts";

// Withdrawals

/** What the owner was shown can be confirmed for this long. */
export const PLAN_LIFETIME_MS = 10 * MINUTE;
/** For signing one, and for a facilitator to settle it. Its amount is held meanwhile, so it is short. */
export const WITHDRAWAL_LIFETIME_MS = 2 * MINUTE;
/**
 * Margins on an endpoint's figures. A node replaces a waiting transaction only for a tenth more, which `price` exceeds.
 * `most` bounds what a rising price, or an endpoint that lies about it later, can cost.
 */
export const GAS_PERCENT = { limit: 120n, price: 125n, most: 300n } as const;
/** A facilitator answers `settle` only once the transfer is in a block. */
export const FACILITATOR_TIMEOUT_MS = { supported: 5 * SECOND, settle: 40 * SECOND } as const;
/** Enough for a relayer's site to add `www.` and to move a path. */
export const MAX_RELAYER_REDIRECTS = 3;
/** How long one relayer has a transfer to itself, before the next is asked too. Several blocks on most networks. */
export const RELAYER_TURN_MS = 8 * SECOND;
/** Before the same relayer is given the same transfer again. */
export const RELAYER_RETRY_MS = 15 * SECOND;
/** What the relayers did with a transfer is kept this long after the last try, for the message that ends it. */
export const RELAYER_MEMORY_MS = 30 * MINUTE;
/** A command waits this long for the chain. The core goes on afterwards. */
export const WITHDRAWAL_WAIT = { ms: 5 * MINUTE, everyMs: 250 } as const;
/** For this long after a replacement the owner is probably sending gas, and a thief may be racing. */
export const EMPTYING_URGENT_MS = 15 * MINUTE;
/** A core with no clients stays for a retired wallet that still holds money, but not for ever. */
export const EMPTYING_KEEPS_CORE_MS = DAY;
/** The longest wait before a retired wallet's money is tried again by a way that keeps failing. */
export const LONGEST_EMPTYING_WAIT_MS = DAY;
export const MAX_LISTED_WITHDRAWALS = 50;
