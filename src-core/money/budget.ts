/** What payments take from one budget, in micro-dollars. */
export interface Tally {
  spent: bigint;
  held: bigint;
}

/** A hold may yet be spent, so it counts in full. */
export function usedOf({ spent, held }: Tally): bigint {
  return spent + held;
}

/** Never below zero, though a cap can be lowered under what is already used. */
export function leftOf(cap: bigint, used: bigint): bigint {
  return cap > used ? cap - used : 0n;
}

export function least(amounts: readonly bigint[]): bigint {
  return amounts.reduce((a, b) => (a < b ? a : b));
}
