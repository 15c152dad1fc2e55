import { hash } from "node:crypto";
import { networkOf } from "../money/catalog.ts";
import { isFromKey } from "../payment/intent.ts";
import type { Payment, ReservedPayment } from "../payment/payment.ts";
import type { PolicyFacts, Spent } from "../policy/facts.ts";
import type { Budget, Policy } from "../policy/schema.ts";
import { railOf } from "../rails/rails.ts";
import { utcDay } from "../system/clock.ts";
import { DAY, KEY_LIFETIME_MS } from "../system/limits.ts";

/** The JSON that passes between a member and the functions in schema.ts. Amounts are strings of micro-dollars. */

interface Window {
  span: number;
  cap: string;
  perPayee?: true;
  mandate?: string;
}

export interface FleetState {
  member: string;
  format: number;
  version: number;
  policy: string;
  paused: boolean;
  /** Spent and held today. */
  real: string;
  test: string;
}

export type ReserveAnswer =
  | { verdict: "held" | "ended" | "stale" | "paused" | "duplicate" }
  | { verdict: "over"; used: { day: string; host: string; total: string; windows: (Window & { used: string })[] } };

export function limitsOf({ caps, mandates }: Policy): object {
  const window = ({ usd, span }: Budget, scope: Partial<Window> = {}): Window => ({ span, cap: String(usd), ...scope });
  return {
    perCall: String(caps.perCallUsd),
    day: String(caps.dailyUsd),
    host: String(caps.perHostDailyUsd),
    total: caps.totalUsd === null ? null : String(caps.totalUsd),
    windows: [
      ...caps.windows.map((budget) => window(budget)),
      ...caps.perPayeeWindows.map((budget) => window(budget, { perPayee: true })),
      ...[...mandates].flatMap(([mandate, { budget }]) => (budget ? window(budget, { mandate }) : [])),
    ],
  };
}

export function spentOf({ used }: Extract<ReserveAnswer, { verdict: "over" }>): Spent {
  return {
    day: BigInt(used.day),
    host: BigInt(used.host),
    total: BigInt(used.total),
    agent: 0n,
    // A run is on one machine, whose own ledger holds it to its budget.
    inRun: () => 0n,
    inWindow: (span, { payTo, mandate }) =>
      BigInt(
        used.windows.find(
          (window) => window.span === span && window.mandate === mandate && Boolean(window.perPayee) === Boolean(payTo),
        )?.used ?? 0,
      ),
  };
}

/** The call's own intent id, which no other member may have paid, and all the ids that its payment answers. */
export interface Intents {
  own: string | null;
  answered: readonly string[];
}

/** The fleet keeps a name for good, so one that lasts a week is given as a name for each day that it reaches into. */
function namesOf(intent: string, now: number): string[] {
  const days = Array.from({ length: KEY_LIFETIME_MS / DAY + 1 }, (_, day) => `${intent} ${utcDay(now + day * DAY)}`);
  return (isFromKey(intent) ? days : [intent]).map((name) => hash("sha256", name));
}

function hashIntents({ own, answered }: Intents, now: number): object {
  return {
    intent: own === null ? null : namesOf(own, now)[0],
    answers: answered.flatMap((intent) => namesOf(intent, now)),
  };
}

/** With no price, a payment that the fleet has no row for reserves nothing. */
export function renamingOf(id: string, intents: Intents, now: number): object {
  return { id, price: "0", test: false, ...hashIntents(intents, now) };
}

/** The fleet is told the host and the amount. URLs, agents and intent ids stay on the member. */
export function reservationOf(
  { offer, site, tightening, now, correctionMs = 0 }: PolicyFacts,
  intents: Intents,
  payment?: ReservedPayment,
): object {
  const reservation = payment?.reservation;
  const { network, address } = offer.token;
  const { mandate } = tightening;
  const budget = mandate?.kind === "signed" ? mandate.limits.budget : undefined;
  return {
    id: payment?.id,
    price: String(offer.priceMicroUsd),
    test: networkOf(network).test,
    host: site.host,
    payTo: offer.payTo,
    mandate: mandate?.id,
    windows: budget && [{ span: budget.span, cap: String(budget.usd), mandate: mandate?.id }],
    ...hashIntents(intents, now),
    lifetime: reservation && Math.ceil(reservation.validBefore - (now + correctionMs) / 1000),
    terms: reservation && {
      network,
      token: address,
      transfer: offer.transfer,
      payer: reservation.payer,
      nonce: reservation.nonce,
      validBefore: reservation.validBefore,
      trace: railOf(network).traceOf?.(reservation),
    },
  };
}

/** Undefined for a payment that the fleet has no row for. */
export function changeOf({ id, state, finding }: Payment): object | undefined {
  if (finding?.kind === "imported") return undefined;
  if (finding?.rest === "held") return { id, state: "held" };
  if (state === "settled") return { id, state, charged: finding?.chargedMicroUsd, tx: finding?.txHash };
  if (state === "lapsed" || state === "released") return { id, state };
  return state === "sent" ? { id, state: "held" } : undefined;
}
