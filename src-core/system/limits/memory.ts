import { DAY, KiB, MINUTE, MiB, SECOND } from "./units.ts";

// What agents share. A `reserve` is only for an agent that holds less than `little`, so that no one agent can take everything.

/** Each holds a socket; well under the open-file limit that Node raises itself to. Work that outlasts its call still counts. */
export const CALLS = { pool: 512, reserve: 128, little: 32 };
/** The library reuses a connection for this long. It is short, so that what a hello claimed of its wallet is checked anew. */
export const KEPT_CONNECTION_MS = 2 * SECOND;
/** How long a program that has left waits for the core to acknowledge it. A core that hangs must not keep a script alive. */
export const LEAVING_MS = 5 * SECOND;
/** The library needs one for each call that is under way. */
export const CONNECTIONS = { pool: 1024, reserve: 128, little: 32 };
/**
 * The budget for bytes in flight. A byte costs several while it is parsed and sent, so this keeps a core under 600 MiB.
 * A call needs its parts one after another, so they are kept apart, or calls that filled one could wait on each other for ever.
 */
export const MEMORY = {
  /** Messages from their arrival to their answer, and the bodies of requests that outlast their calls. */
  requests: { pool: 48 * MiB, reserve: 24 * MiB, little: 4 * MiB },
  /** Results that are being built, or that their client has not read. */
  results: { pool: 24 * MiB, reserve: 8 * MiB, little: 4 * MiB },
  /** Answers that the disk will not take. */
  unstored: { pool: 80 * MiB, reserve: 0, little: 0 },
};
/** Past `tightBytes` a core gives up some speed to stay small. A long run of ordinary payments levels off below it. */
export const COLLECT_GARBAGE = {
  aboveBytes: 350 * MiB,
  growthBytes: 32 * MiB,
  tightBytes: 380 * MiB,
  shrinkEveryMs: 2 * SECOND,
  youngBytes: 20 * MiB,
  checkMs: 50,
  /** The young heap is collected each time that this much of bodies has come in or gone out. */
  passedBytes: 12 * MiB,
};
/** Up to here a message needs no room in that budget, since the limits on calls and connections bound it. */
export const SHORT_MESSAGE_BYTES = 64 * KiB;
/** Longer messages that may be arriving on sockets at once: two, of different agents. */
export const LONG_MESSAGES = { pool: 1, reserve: 1, little: 1 };
/** How long a queue for room may stand still before those in it are refused: well within a client's own timeout. */
export const MEMORY_WAIT_MS = 20 * SECOND;
/** A result with a longer body than this waits for room, and is given enough for the largest. */
export const SMALL_RESULT_BYTES = 16 * KiB;
export const LARGE_RESULT_BYTES = 2 * MiB;
/** A client that has left this much unread is not listened to until it reads. */
export const MAX_UNREAD_BYTES = MiB;
/** Of one connection. It is above the limit on calls, so that a call past that is still read and refused. */
export const MAX_OPEN_REQUESTS = 1024;
/** Read from one connection before others get their turn. */
export const MESSAGES_PER_TURN = 64;
/** Free answers on disk while they arrive, and again while they are copied: two of the largest. */
export const UNPAID_ON_DISK = { pool: 2048 * MiB, reserve: 256 * MiB, little: 64 * MiB };
/** Files that no call paid for. Each counts as at least `leastBytes`, which bounds their number. */
export const FREE_DOWNLOADS = { keepMs: DAY, maxBytes: 2048 * MiB, leastBytes: 64 * KiB };
/** Receipts of calls that sent no payment, in a UTC day: a long crawl fits, and a loop adds megabytes and not gigabytes. */
export const UNPAID_RECEIPTS = { perAgent: 10_000, perDay: 30_000, sampleMs: MINUTE, textLength: 512, bytes: 4 * KiB };
