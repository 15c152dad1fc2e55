import { balanceOf, dollars, shortHost } from "../../ipc/display.ts";
import { limitThatRefused } from "../../ipc/limit-words.ts";
import { leakOf, placeOf } from "../../ipc/outflow-words.ts";
import type { OwnerNotices } from "../../ipc/owner-methods.ts";
import type { ReserveWarning } from "../../ipc/reserve-methods.ts";
import type { StatusView } from "../../ipc/views.ts";
import type { LedgerRecord, Outflow } from "../../ledger/record.ts";
import { networkOf, onNetwork } from "../../money/catalog.ts";
import { toUsd } from "../../money/usd.ts";
import type { Clock } from "../../system/clock.ts";
import { DAY, HOUR, NOTICE_HOST_LENGTH } from "../../system/limits.ts";
import { outflowView } from "../views/receipt-view.ts";

type Alert = OwnerNotices["alert"];

/** A balance under this share of the daily cap is low. */
const LOW_SHARE = 0.25;

const DAILY_RULES = ["caps.dailyUsd", "caps.perHostDailyUsd", "agents.dailyUsd", "dailyBudget"];

export function outflowAlert(outflow: Outflow): Alert {
  const { amount, symbol, to, network } = outflowView(outflow);
  const body = `${amount} ${symbol} ${to ? `went to ${to}` : `left ${placeOf([outflow])}`} ${onNetwork(network)}. If that was not you, ${leakOf([outflow])}.`;
  return { kind: "outflow", subject: network, title: "Money left without a receipt", body };
}

/** Decides what is worth a notification. An agent that keeps hitting a limit makes one an hour, not one a call. */
export class Alerts {
  readonly #clock: Clock;
  readonly #send: (alert: Alert) => void;
  readonly #sentAt = new Map<string, number>();
  /** Networks on which the wallet was last seen with enough. */
  readonly #funded = new Set<string>();

  constructor({ clock }: { clock: Clock }, send: (alert: Alert) => void) {
    this.#clock = clock;
    this.#send = send;
  }

  onRecord(record: LedgerRecord): void {
    if (record.kind === "outflow") this.#once(`outflow ${record.to}`, outflowAlert(record));
    if (record.kind !== "receipt" || record.dryRun || !record.quote) return;
    const { agent, denyCode, host, rule, ts } = record;
    const [{ id: subject, name: network }, priceUsd] = [
      networkOf(record.quote.network),
      toUsd(record.quote.priceMicroUsd),
    ];
    if (denyCode?.startsWith("budget_exhausted")) {
      const limit = limitThatRefused(record);
      this.#once(`cap ${rule}`, {
        kind: "cap",
        subject: host,
        title: "A spending cap was reached",
        body: `${agent} could not pay ${shortHost(host, NOTICE_HOST_LENGTH)}. It asks ${dollars(priceUsd)}, and ${limit} has too little left.`,
        resetsTs: DAILY_RULES.includes(rule ?? "") ? (Math.floor(ts / DAY) + 1) * DAY : undefined,
      });
    }
    if (denyCode === "insufficient_funds")
      this.#once(`low ${network}`, {
        kind: "low_balance",
        subject,
        enoughUsd: priceUsd,
        title: "The wallet is low",
        body: `A payment to ${host} was refused. Add money on ${network}.`,
      });
    if (denyCode === "network_not_enabled" && rule === "networks") {
      this.#once(`network ${network}`, {
        kind: "network",
        subject,
        title: `${network} is not enabled`,
        body: `${host} asks to be paid there. You can enable it under Policy.`,
      });
    }
  }

  onReserve(warnings: readonly ReserveWarning[]): void {
    // A chain that cannot be read is no news of the reserve's.
    for (const { code, message } of warnings.filter((one) => one.code !== "reserve_unreadable"))
      this.#once(code, { kind: "reserve", subject: code, title: "The reserve needs you", body: message }, DAY);
  }

  onStatus({ autoDenied, balances, day }: StatusView): void {
    for (const { host, untilTs } of autoDenied) {
      const body = "It took payment and delivered nothing more often than it delivered, so it is blocked for a week.";
      this.#once(
        `blocked ${host} ${untilTs}`,
        { kind: "auto_denied", subject: host, title: `${host} is blocked`, body },
        Infinity,
      );
    }
    const enoughUsd = day.capUsd * LOW_SHARE;
    for (const [subject, tokens] of Map.groupBy(balances, ({ network }) => network)) {
      const { name: network, test } = networkOf(subject);
      const worth = balanceOf({ balances: tokens, test }).usd;
      // A wallet that a reserve fills is meant to be low.
      if (worth === null || tokens.some(({ drawableUsd }) => drawableUsd !== undefined)) continue;
      if (worth >= enoughUsd) this.#funded.add(network);
      else if (this.#funded.delete(network))
        this.#once(`low ${network}`, {
          kind: "low_balance",
          subject,
          enoughUsd,
          title: "The wallet is low",
          body: `${dollars(worth)} is left on ${network}.`,
        });
    }
  }

  #once(key: string, alert: Alert, quietMs = HOUR): void {
    const now = this.#clock.now();
    const last = this.#sentAt.get(key);
    if (last !== undefined && now - last < quietMs) return;
    this.#sentAt.set(key, now);
    this.#send(alert);
  }
}
