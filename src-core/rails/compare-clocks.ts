import {
  CLOCKS_AGREE_MS,
  LONGEST_CHAIN_LAG_MS,
  MAX_CLOCK_CORRECTION_MS,
  WITNESSES_AGREE_MS,
} from "../system/limits.ts";

/**
 * How far other clocks are ahead of this machine's, in ms.
 *
 * A block from the future proves that this clock is behind. An old block proves nothing: the clock may be ahead, the
 * endpoint may lag, or a test chain may be idle. A second clock, the witness, tells those apart.
 */
export interface Offsets {
  /** The newest block's time, when it was read. Undefined while the chain cannot be read. */
  chain: number | undefined;
  /** A merchant's clock, or another chain's. */
  witness: number | undefined;
}

export type Comparison =
  /** The clock is right once `correctionMs` is added to it. */
  | { kind: "checked"; correctionMs: number }
  /** Too far off to correct. */
  | { kind: "wrong"; correctionMs: number }
  /** Nothing shows whether it is right, and it is taken to be. */
  | { kind: "unchecked" }
  /** Nothing shows it, and if it is wrong a signature would stay spendable for too long. */
  | { kind: "suspect"; offsetMs: number };

export function agreesWithOurs(offset: number | undefined): boolean {
  return offset !== undefined && Math.abs(offset) <= CLOCKS_AGREE_MS;
}

/** A witness counts only if it sides with this clock or with the chain, so a merchant cannot choose the time. */
export function takesSides({ chain, witness }: Offsets): boolean {
  if (chain === undefined || witness === undefined) return false;
  return agreesWithOurs(witness) || (witness < 0 && Math.abs(witness - chain) <= WITNESSES_AGREE_MS);
}

function offBy(correctionMs: number): Comparison {
  return { kind: Math.abs(correctionMs) > MAX_CLOCK_CORRECTION_MS ? "wrong" : "checked", correctionMs };
}

export function compareClocks(offsets: Offsets): Comparison {
  const { chain, witness = 0 } = offsets;
  if (chain === undefined)
    return -witness > LONGEST_CHAIN_LAG_MS.alone ? { kind: "suspect", offsetMs: witness } : { kind: "unchecked" };
  if (chain >= -CLOCKS_AGREE_MS) return offBy(Math.max(chain, 0));
  if (!takesSides(offsets)) {
    if (-chain > LONGEST_CHAIN_LAG_MS.alone) return { kind: "suspect", offsetMs: chain };
    return -chain > WITNESSES_AGREE_MS ? { kind: "unchecked" } : offBy(0);
  }
  // Both were read some time after they were stamped, so the later is the nearer to the truth.
  if (!agreesWithOurs(witness)) return offBy(Math.max(chain, witness));
  return -chain > LONGEST_CHAIN_LAG_MS.witnessed ? { kind: "suspect", offsetMs: chain } : offBy(0);
}
