import type { Authorization } from "./payment.ts";

/** When an authorization with a deadline is over. Solana's end by the chain's height instead: see `isDead` in its rail. */

type Deadline = Pick<Authorization, "validBefore">;

/** No block after one of this time can take it. The second of `validBefore` is not enough, since some contracts still accept it then. */
export function hasExpired({ validBefore }: Deadline, blockSeconds: number): boolean {
  return blockSeconds > validBefore;
}

/**
 * Its nonce was unused at a block after it expired, so it can never be paid while that block stays. Only `false` shows that:
 * an endpoint that gives no answer must not free the money.
 */
export function hasLapsed(deadline: Deadline, isUsed: boolean | null | undefined, blockSeconds: number): boolean {
  return isUsed === false && hasExpired(deadline, blockSeconds);
}
