import type { Refusal } from "../policy/refusal.ts";
import { MAX_NEW_CHALLENGES, SAME_CHALLENGE_WAIT_MS } from "../system/limits.ts";
import type { Result } from "./call.ts";
import type { Choice } from "./choose.ts";
import { LEFT, type Purchase } from "./context.ts";
import type { Payable } from "./invoice.ts";

/** An MPP challenge that the policy would pay, and that another purchase has paid first. Nothing was signed for this one. */
export interface Taken {
  kind: "taken";
  challengeId: string | undefined;
  /** For a merchant that gives no other. */
  refusal: Refusal;
}

export function findTaken({ index, passedOver }: Choice, refusal: Refusal, { invoice }: Payable): Taken | undefined {
  const place =
    refusal.code === "nonce_reused" ? index : passedOver.find(({ cause }) => cause === "nonce_reused")?.index;
  const wire = invoice.offers.find((one) => one.index === place)?.offer.wire;
  return wire?.format === "mpp" ? { kind: "taken", challengeId: wire.challenge.id, refusal } : undefined;
}

/** Resolves with nothing once the merchant may be asked again, or with the call's end if asking does not help. */
export async function awaitNewChallenge(
  purchase: Purchase,
  { challengeId, refusal }: Taken,
  before: readonly Taken[],
): Promise<Result | undefined> {
  const repeats = before.filter((one) => one.challengeId === challengeId).length;
  if (repeats > 1 || before.length >= MAX_NEW_CHALLENGES) return purchase.refuse(refusal);
  if (repeats === 0) return undefined;
  const wait = new Promise<void>((resolve) => purchase.services.clock.after(SAME_CHALLENGE_WAIT_MS, resolve));
  return (await purchase.until(wait)) === LEFT ? purchase.gone() : undefined;
}
