import { LedgerError } from "../ledger/errors.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Receipt } from "../payment/receipt.ts";
import { DAY, UNPAID_RECEIPTS } from "../system/limits.ts";

const { perAgent, perDay, sampleMs, textLength, bytes } = UNPAID_RECEIPTS;

function shorten(text: string): string {
  return text.length > textLength ? `${text.slice(0, textLength - 1).toWellFormed()}…` : text;
}

/** Cuts what a caller or a merchant can make long. */
function shortened(receipt: Receipt): Receipt {
  const { url, host, explanation, quote, passedOver, notes } = receipt;
  const short = {
    ...receipt,
    url: shorten(url),
    host: shorten(host),
    explanation: explanation && shorten(explanation),
  };
  const isLong = JSON.stringify(short).length > bytes;
  if (!isLong && short.url === url && short.host === host && short.explanation === explanation) return receipt;
  const less = isLong && { passedOver: passedOver.slice(0, 3), quote: quote && { ...quote, rawAccepts: null } };
  return { ...short, ...less, notes: [...notes, "shortened"] };
}

/**
 * Writes the receipts of calls that sent no payment. Such a call costs its agent nothing and the records are never pruned,
 * so past a day's allowance only a sample is written. The calls themselves go on: a payment looks the same until its invoice comes.
 */
export class UnpaidReceipts {
  readonly #ledger: Ledger;
  #day = Number.NaN;
  #total = 0;
  #byAgent = new Map<string, number>();
  /** By agent, or under "" once the allowance of all is used: when the last sample was written, and the calls since. */
  readonly #samples = new Map<string, { at: number; skipped: number }>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** What the caller has to know does not change because it is not written down. `collects` is for the call that gets a paid answer first. */
  record(receipt: Receipt, { collects = false } = {}): Receipt {
    try {
      const stored = collects ? receipt : this.#admit(receipt);
      if (stored) {
        this.#ledger.append(stored);
        return receipt;
      }
    } catch (error) {
      if (!(error instanceof LedgerError)) throw error;
    }
    return { ...receipt, notes: [...receipt.notes, "receipt_not_recorded"] };
  }

  #admit(receipt: Receipt): Receipt | undefined {
    const { agent, ts } = receipt;
    this.#begin(Math.floor(ts / DAY));
    const count = this.#byAgent.get(agent) ?? 0;
    if (count < perAgent && this.#total < perDay) {
      this.#byAgent.set(agent, count + 1);
      this.#total++;
      return shortened(receipt);
    }
    const name = count < perAgent ? "" : agent;
    const last = this.#samples.get(name);
    if (last && Math.abs(ts - last.at) < sampleMs) {
      last.skipped++;
      return undefined;
    }
    this.#samples.set(name, { at: ts, skipped: 0 });
    return shortened({ ...receipt, notes: [...receipt.notes, `sampled:${last?.skipped ?? 0}`] });
  }

  /** The counts come from the ledger, so that a new core gives no new allowance. */
  #begin(day: number): void {
    if (day === this.#day) return;
    this.#byAgent = this.#ledger.transaction(() => this.#ledger.records.unpaidByAgent(day * DAY, (day + 1) * DAY));
    this.#total = [...this.#byAgent.values()].reduce((all, count) => all + count, 0);
    this.#samples.clear();
    this.#day = day;
  }
}
