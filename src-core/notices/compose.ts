import { hash, randomUUID } from "node:crypto";
import { outflowAlert } from "../api/owner/alerts.ts";
import { isCeiling } from "../invoice/offer.ts";
import { shortHost } from "../ipc/display.ts";
import type { ReserveWarning } from "../ipc/reserve-methods.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Outflow } from "../ledger/record.ts";
import { formatUsd } from "../money/usd.ts";
import { waitingForOwner } from "../purchase/ask.ts";
import { HOUR, NOTICE_HOST_LENGTH, NOTICE_LINES } from "../system/limits.ts";

/** What notices say. They name an agent, a host and an amount, and never a path, a query, a body or a reason. */

export interface Notice {
  /** The same for each try, so that a receiver can drop a repeat. It names nothing in the ledger. */
  id: string;
  kind: "approval" | "cap" | "outflow" | "reserve" | "test";
  title: string;
  lines: string[];
}

/** A payment or a request for a budget that waits for the owner. */
export interface Waiting {
  id: string;
  agent: string;
  wish: string;
}

export interface ReachedCap {
  at: number;
  title: string;
  body: string;
}

function idOf(parts: unknown[]): string {
  return hash("sha256", JSON.stringify(parts)).slice(0, 24);
}

function listed(lines: string[]): string[] {
  const more = lines.length - NOTICE_LINES;
  return more > 0 ? [...lines.slice(0, NOTICE_LINES), `And ${more} more.`] : lines;
}

function money(microUsd: bigint, test: boolean): string {
  return `${formatUsd(microUsd)}${test ? " of test money" : ""}`;
}

export function waitingIn(ledger: Ledger, now: number): Waiting[] {
  const payments = waitingForOwner(ledger, now).map(({ id, agent, offer, test, host }) => {
    const amount = `${isCeiling(offer) ? "up to " : ""}${money(offer.priceMicroUsd, test)}`;
    return { id, agent, wish: `Pay ${amount} to ${shortHost(host, NOTICE_HOST_LENGTH)}` };
  });
  const grants = ledger.grants.inState("waiting", now).map(({ id, agent, amountMicroUsd, testOnly, hosts }) => {
    const where = hosts.length === 1 ? shortHost(hosts[0] as string, NOTICE_HOST_LENGTH) : `${hosts.length} hosts`;
    return { id, agent, wish: `Grant ${money(BigInt(amountMicroUsd), testOnly)} at ${where}` };
  });
  return [...payments, ...grants];
}

export function approvalNotice(waiting: Waiting[]): Notice {
  // Each agent's first request comes before anyone's second, so that a loop cannot push the others off the list.
  const byAgent = [...Map.groupBy(waiting, ({ agent }) => agent).values()];
  const inTurn = [...byAgent.flatMap((own) => own.slice(0, 1)), ...byAgent.flatMap((own) => own.slice(1))];
  return {
    id: idOf(waiting.map(({ id }) => id)),
    kind: "approval",
    title: waiting.length === 1 ? "A request waits for you" : `${waiting.length} requests wait for you`,
    lines: [
      ...listed(inTurn.map(({ wish, agent }) => `${wish}, for the agent “${agent}”.`)),
      "Answer in the Purser app.",
    ],
  };
}

/** A server's time zone is seldom its owner's, and a span is the same in each. */
export function resetsIn(ms: number): string {
  const hours = Math.ceil(ms / HOUR);
  return `It resets within ${hours > 1 ? `${hours} hours` : "the hour"}.`;
}

export function capNotice(caps: [ReachedCap, ...ReachedCap[]]): Notice {
  return { id: idOf(caps), kind: "cap", title: caps[0].title, lines: listed(caps.map(({ body }) => body)) };
}

export function outflowNotice(outflows: [Outflow, ...Outflow[]]): Notice {
  const [last] = outflows;
  const lines = listed(outflows.map((outflow) => outflowAlert(outflow).body));
  return { id: idOf([last.id]), kind: "outflow", title: outflowAlert(last).title, lines };
}

/** Only what is wrong, and no balance or address. */
const OF_RESERVE: Readonly<Partial<Record<ReserveWarning["code"], string>>> = {
  reserve_exposed: "Its draws pay a wallet whose key may have leaked.",
  reserve_unavailable: "No relayer is moving its money, so payments may be refused.",
  reserve_running_out: "Its draws run out within a month, or have run out.",
  reserve_revived: "An emptied one holds money again.",
};

/** Undefined for a warning that can wait until the owner looks. */
export function reserveNotice(code: ReserveWarning["code"], lastTold: number): Notice | undefined {
  const line = OF_RESERVE[code];
  if (line === undefined) return undefined;
  const lines = [line, "The Purser app, or `purser reserve show`, says what to do."];
  return { id: idOf([code, lastTold]), kind: "reserve", title: "The reserve needs you", lines };
}

export function testNotice(): Notice {
  const lines = ["Waiting approvals, reached caps and the theft alarm will come here."];
  return { id: idOf([randomUUID()]), kind: "test", title: "This is a test", lines };
}
