import type { Ledger } from "../ledger/ledger.ts";
import { least } from "../money/budget.ts";
import type { Token } from "../money/catalog.ts";
import { MAX_USD, SECOND } from "../system/limits.ts";
import type { PayfetchLine, PayfetchState } from "./payfetch-files.ts";
import type { BareSpend, Imported, Rows } from "./payfetch-rows.ts";
import { canonicalHost, microUsd, rowsOfBareSpend, rowsOfReceipt, usdcOn } from "./payfetch-rows.ts";

export const BASE = usdcOn("base") as Token;

/** Books payfetch's records, each once however often it is given them. */
export class Booking {
  receipts = 0;
  alreadyThere = 0;
  spent = 0n;
  held = 0n;
  paidOnBase = false;
  readonly denied = new Map<string, number>();
  readonly #ledger: Ledger;
  readonly #state: PayfetchState | undefined;
  readonly #holdIds: Set<string>;
  /** By payfetch's own counter names. */
  readonly #counted = new Map<string, bigint>();
  /** Spending with no receipt names no network, so it goes with its host's, or with the last one paid on. */
  readonly #tokens = new Map<string, Token>();
  /** Holds that expired with no receipt so far. One may yet follow in the ledger. */
  readonly #expired = new Map<string, BareSpend>();

  constructor(ledger: Ledger, state: PayfetchState | undefined) {
    this.#ledger = ledger;
    this.#state = state;
    this.#holdIds = new Set(state?.holds.map(({ holdId }) => holdId));
  }

  add(line: PayfetchLine): void {
    if (line.schema === "p3f.receipt.v1") {
      // Without state.json nothing says which holds are open, so the chain is asked about each doubtful one.
      const doubtful = line.outcome === "payment_rejected" || line.outcome === "unknown_settlement";
      this.#book(rowsOfReceipt(line, this.#state ? this.#holdIds.has(line.receiptId) : doubtful));
      return;
    }
    const { host = "", amountUsd, validBeforeTs, deniedUntilTs } = line.detail;
    if (line.kind === "autodeny_set" && deniedUntilTs) this.denied.set(canonicalHost(host), deniedUntilTs);
    if (line.kind === "autodeny_cleared") this.denied.delete(canonicalHost(host));
    if (line.kind === "hold_settled_expiry" && amountUsd) {
      const ts = validBeforeTs ? validBeforeTs * SECOND : line.ts;
      this.#expired.set(line.receiptId, { id: line.receiptId, ts, host, amount: microUsd(amountUsd) });
    }
  }

  /** What payfetch knew of and its ledger does not show: interrupted payments, and whatever a torn line held. */
  finish(): void {
    const holds = (this.#state?.holds ?? []).map(
      ({ holdId, createdTs, host, amountUsd }): BareSpend => ({
        id: holdId,
        ts: createdTs,
        host,
        amount: microUsd(amountUsd),
      }),
    );
    for (const spend of [...this.#expired.values(), ...holds]) {
      if (this.#ledger.records.receipt(spend.id)?.method) continue;
      this.#bookBare(spend, "payfetch held this for a payment that it wrote no receipt for.");
      if (this.#holdIds.has(spend.id)) this.#count(canonicalHost(spend.host), spend.ts, -spend.amount);
    }
    const { total, ...counters } = this.#state?.counters ?? {};
    const uncounted = (): bigint => microUsd(total ?? MAX_USD) - (this.#counted.get("total") ?? 0n);
    for (const [key, usd] of Object.entries(counters).reverse()) {
      const [, host, day] = /^host:(.*):(\d{4}-\d\d-\d\d)$/.exec(key) ?? [];
      if (!host || !day) continue;
      const short = microUsd(usd) - (this.#counted.get(`${canonicalHost(host)} ${day}`) ?? 0n);
      // A payment made across midnight leaves one day short, and the lifetime total shows that nothing is missing.
      const spend = { id: `payfetch-${day}-${host}`, ts: Date.parse(day), host, amount: least([short, uncounted()]) };
      if (spend.amount > 0n)
        this.#bookBare(spend, "payfetch counted this, and its ledger has no readable receipt for it.");
    }
    const earlier = { id: "payfetch-earlier", ts: 0, host: "", amount: total === undefined ? 0n : uncounted() };
    if (earlier.amount > 0n)
      this.#bookBare(earlier, "payfetch's lifetime total has this from before its oldest receipt.");
    for (const [host, { deniedUntilTs }] of Object.entries(this.#state?.autoDeny ?? {}))
      if (deniedUntilTs) this.denied.set(canonicalHost(host), deniedUntilTs);
  }

  #count(host: string, ts: number, amount: bigint): void {
    for (const key of ["total", `${host} ${new Date(ts).toISOString().slice(0, 10)}`])
      this.#counted.set(key, (this.#counted.get(key) ?? 0n) + amount);
  }

  #bookBare(spend: BareSpend, explanation: string): void {
    const token = this.#tokens.get(canonicalHost(spend.host)) ?? this.#tokens.get("") ?? BASE;
    this.#book(rowsOfBareSpend(spend, token, explanation));
  }

  #book({ receipt, payment }: Rows): void {
    const ledger = this.#ledger;
    if (payment) this.#note(payment);
    if (ledger.records.receipt(receipt.id)) {
      this.alreadyThere++;
      return;
    }
    const [offer, reservation] = [payment?.order.offer, payment?.reservation];
    // One nonce is one payment, under whatever id it comes.
    const known =
      offer &&
      reservation &&
      ledger.payments.byNonce(offer.token.network, offer.token.address, reservation.payer, reservation.nonce);
    if (payment && !known) ledger.apply(receipt.id, payment);
    ledger.append(known ? { ...receipt, paymentId: known.id } : receipt);
    this.receipts++;
  }

  #note({ order: { host, offer }, reservation, finding }: Imported): void {
    this.#tokens.set(host, offer.token).set("", offer.token);
    this.paidOnBase ||= offer.token === BASE;
    if (!finding) this.held += offer.priceMicroUsd;
    else {
      this.spent += offer.priceMicroUsd;
      this.#count(host, reservation.at, offer.priceMicroUsd);
    }
  }
}
