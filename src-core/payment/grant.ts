import { APPROVAL_LIFETIME_MS, CLOCK_SKEW_SECONDS, DENIAL_STICKS_MS, MINUTE, SECOND } from "../system/limits.ts";

/** What a grant allows. Amounts are strings of micro-dollars, as in every record. */
export interface GrantTerms {
  hosts: string[];
  amountMicroUsd: string;
  maxPriceMicroUsd: string;
  /** Counted from when it is given. */
  minutes: number;
}

/** A budget for one agent's job. Each change is a new record that holds all of it. */
export interface Grant extends GrantTerms {
  id: string;
  /** `expired` is a request that nobody answered, or whose denial has had its time. `ended` is a grant that ran out of time, or that the owner ended. */
  state: "waiting" | "denied" | "expired" | "given" | "ended";
  agent: string;
  testOnly: boolean;
  /** What the agent asked for, which the owner may have changed. Null if the owner gave it unasked. */
  asked: GrantTerms | null;
  /** The payment that was approved along with it, whose price is part of its amount. */
  paymentId?: string;
  /** The agent's words. */
  reason: string | null;
  /** The owner's words, with a denial. */
  note: string | null;
  createdAt: number;
  /** When the state last changed. */
  changedAt: number;
}

/** When a request lapses, a grant expires, or a denial stops counting. 0 for one that is over. */
export function grantEndsAt({ state, createdAt, changedAt, minutes }: Grant): number {
  switch (state) {
    case "waiting":
      return createdAt + APPROVAL_LIFETIME_MS;
    case "given":
      return changedAt + minutes * MINUTE;
    case "denied":
      return changedAt + DENIAL_STICKS_MS;
    case "expired":
    case "ended":
      return 0;
  }
}

/** A clock that has been set back must not lengthen a grant, so one from the future is not in force. */
export function isInForce(grant: Grant, now: number): boolean {
  return now < grantEndsAt(grant) && grant.changedAt - now < CLOCK_SKEW_SECONDS * SECOND;
}
