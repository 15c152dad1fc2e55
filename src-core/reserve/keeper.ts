import { type Address, networkOf, type Token } from "../money/catalog.ts";
import {
  brakeOf,
  centOf,
  dayOf,
  nonceOf,
  type Reserve,
  type ReserveTransfer,
  type TransferTerms,
} from "../payment/reserve.ts";
import type { ReserveReading, SignedTransfer } from "../rails/reserve-rail.ts";
import { coalesce } from "../system/coalesce.ts";
import { messageOf } from "../system/errors.ts";
import { LAG_BLOCKS, RESERVE_LOG_BLOCKS, RESERVE_POLL_MS } from "../system/limits.ts";
import { stepsHome } from "./brake.ts";
import { type ReserveDeps, railFor } from "./deps.ts";
import { endAlarm, isLeft } from "./leaving.ts";
import { signatureOf } from "./signatures.ts";

/** A withdrawal with the phrase, while this core holds its key. */
export interface Resigning {
  signed: SignedTransfer;
  /** Signs it again for a lower balance. Absent where the owner named an amount. */
  lower?(reading: ReserveReading): Promise<SignedTransfer>;
}

/**
 * Follows one reserve: reads it, lets the chain decide its open transfers, and hands the next of them to a relayer.
 * It works from the ledger, so it goes on after a restart. Only a withdrawal's signature is lost then, and that expires.
 */
export class Keeper {
  readonly address: Address;
  readonly token: Token;
  /** The last that succeeded. */
  reading: ReserveReading | null = null;
  /** Why the last step failed. */
  problem: string | null = null;
  /** Why no relayer took the last transfer. It ends when one does, or when the chain shows the transfer. */
  relayProblem: string | null = null;
  /** By the monotonic clock. */
  readAt = -Infinity;
  /** An open draw is handed over until then, by the monotonic clock. After that nobody waits for it, and it is only watched. */
  drawsUntil = -Infinity;
  withdrawal: Resigning | undefined;
  isStopped = false;
  /** Resolves after a step that began after the call. It never rejects. */
  readonly step = coalesce(() => this.#step());
  readonly #deps: ReserveDeps;
  /** By nonce, for open transfers: the last block that showed it unused, and since when it has been used. */
  readonly #seen = new Map<string, { unusedAt: number; usedSince?: number }>();
  /** By nonce. The time is unset while the relayers have it. */
  readonly #tries = new Map<string, { endedAt?: number }>();
  /** Nonces that were cancelled, or used for another payee. */
  readonly #voided = new Set<string>();

  constructor(deps: ReserveDeps, address: Address, token: Token) {
    this.#deps = deps;
    this.address = address;
    this.token = token;
  }

  /** Undefined for one that this ledger knows only by a withdrawal. */
  get reserve(): Reserve | undefined {
    return this.#deps.ledger.reserves.get(this.address);
  }

  get open(): ReserveTransfer[] {
    return this.#deps.ledger.reserves.transfers(this.address).filter(({ state }) => state === "sent");
  }

  /** Open transfers that the chain does not show yet. */
  get waiting(): ReserveTransfer[] {
    return this.open.filter(({ nonce }) => !this.reading?.used.has(nonce));
  }

  /** Unknown until it has been read. */
  get isEmpty(): boolean | undefined {
    return this.reading ? this.reading.balance < centOf(this.token) : undefined;
  }

  /** The owner has left the wallet that it pays, or the chain shows that someone has pulled the brake. */
  get mustGoHome(): boolean {
    const { reserve, reading } = this;
    if (reserve?.state !== "open" || reserve.home === null) return false;
    return isLeft(this.#deps.ledger, reserve) || brakeOf(reserve).some(({ nonce }) => reading?.used.has(nonce));
  }

  /** Nothing more will leave it for the owner. One that its draws have merely used up stays open, to be filled again. */
  get isOver(): boolean {
    const [{ ledger }, { reserve }] = [this.#deps, this];
    if (!reserve || reserve.state === "emptied" || this.open.some(({ kind }) => kind !== "draw")) return false;
    if (reserve.state === "going_home") return true;
    if (!this.isEmpty) return false;
    const last = ledger.reserves.transfers(this.address).findLast(({ state }) => state === "settled");
    const wasWithdrawn = last?.kind === "withdrawal" || this.reading?.used.has(this.#nextWithdrawal);
    return wasWithdrawn || isLeft(ledger, reserve) || ledger.reserves.hadAlarm(reserve);
  }

  /** If this nonce is used, there was a withdrawal that the ledger lacks: on another machine, or since a backup. */
  get #nextWithdrawal(): string {
    const transfers = this.#deps.ledger.reserves.transfers(this.address);
    const known = transfers.filter(({ kind, state }) => kind === "withdrawal" && state === "settled");
    return nonceOf("withdrawal", known.length);
  }

  /** Writes a transfer down. It leaves at a later step, once that record is on disk. */
  note(terms: TransferTerms, { block }: ReserveReading): void {
    const { ledger, clock } = this.#deps;
    const made = { token: this.token, createdAt: clock.now(), fromBlock: block, finding: null };
    ledger.noteReserve({ type: "transfer", transfer: { ...terms, ...made, state: "sent" } });
    this.tryAgain();
  }

  /** Has the next step hand over at once what the relayers last refused. */
  tryAgain(): void {
    this.relayProblem = null;
    for (const [nonce, { endedAt }] of this.#tries) if (endedAt !== undefined) this.#tries.delete(nonce);
  }

  /** Undefined for a withdrawal that an earlier core signed. */
  signed(transfer: ReserveTransfer): SignedTransfer | undefined {
    if (transfer.kind === "withdrawal")
      return this.withdrawal?.signed.nonce === transfer.nonce ? this.withdrawal.signed : undefined;
    const signature = signatureOf(this.reserve as Reserve, transfer);
    return signature === undefined ? undefined : { ...transfer, signature };
  }

  async #step(): Promise<void> {
    const { clock, onChange } = this.#deps;
    try {
      if (this.isStopped) throw new Error("The core is stopping.");
      this.#goHomeIfDue();
      // What is written down during the reading was not asked about, and waits for the next.
      const [open, reserve] = [this.open, this.reserve];
      const brake = reserve ? brakeOf(reserve) : [];
      const reading = await railFor(this.#deps, this.token).read(this.token, this.address, (seconds) => [
        ...[dayOf(seconds), dayOf(seconds) + 1].map((day) => nonceOf("draw", day)),
        ...[...open, ...brake].map(({ nonce }) => nonce),
        this.#nextWithdrawal,
      ]);
      [this.reading, this.problem] = [reading, null];
      for (const transfer of open) await this.#decide(transfer, reading);
      this.#goHomeIfDue();
      if (this.reserve?.state === "going_home") this.#planHome(brake, reading);
      if (reserve === this.reserve && this.isOver) this.#close();
      await this.#sendNext(reading);
    } catch (error) {
      this.problem = messageOf(error);
    }
    this.readAt = clock.monotonic();
    onChange();
  }

  #goHomeIfDue(): void {
    if (this.mustGoHome) this.#deps.ledger.noteReserve({ type: "going_home", address: this.address });
  }

  /** A used nonce counts once it has stayed used for the network's depth, so a reorganisation only sends the transfer again. */
  async #decide(transfer: ReserveTransfer, { used, seconds, block }: ReserveReading): Promise<void> {
    const { nonce, validBefore, fromBlock } = transfer;
    const { depthSeconds } = networkOf(this.token.network);
    const seen = this.#seen.get(nonce) ?? { unusedAt: fromBlock };
    if (!used.has(nonce)) {
      if (seen.usedSince !== undefined) this.tryAgain();
      this.#seen.set(nonce, { unusedAt: block });
      if (seconds - depthSeconds > validBefore) this.#end(transfer, { state: "lapsed" });
      return;
    }
    const { unusedAt, usedSince = seconds } = seen;
    this.#seen.set(nonce, { unusedAt, usedSince });
    if (seen.usedSince === undefined) this.relayProblem = null;
    if (seconds - usedSince < depthSeconds) return;
    // Several transfers share a nonce, so its log says which one it was. The node that called it unused may have been behind.
    const first = Math.max(0, unusedAt - LAG_BLOCKS);
    const blocks: [number, number] = [first, Math.min(block, first + RESERVE_LOG_BLOCKS)];
    const found = await railFor(this.#deps, this.token).find(transfer, blocks);
    // One that paid somebody else was signed by another hand.
    const isOwn = found !== null && (found?.to ?? transfer.to) === transfer.to;
    if (!isOwn) this.#voided.add(nonce);
    this.#end(transfer, isOwn ? { state: "settled", ...found } : { state: "lapsed" });
  }

  #end(transfer: ReserveTransfer, change: Partial<ReserveTransfer>): void {
    const { ledger } = this.#deps;
    if (ledger.reserves.transfer(this.address, transfer.nonce) !== transfer) return;
    ledger.noteReserve({ type: "transfer", transfer: { ...transfer, ...change } });
    this.#seen.delete(transfer.nonce);
    this.#tries.delete(transfer.nonce);
    if (this.withdrawal?.signed.nonce === transfer.nonce) this.withdrawal = undefined;
  }

  /** A draw that gets in first changes the balance, and with it the steps that add up to it. */
  #planHome(brake: TransferTerms[], reading: ReserveReading): void {
    const { reserves } = this.#deps.ledger;
    const steps = stepsHome(brake, reading);
    for (const step of brake) {
      const stored = reserves.transfer(this.address, step.nonce);
      const isUsed = reading.used.has(step.nonce);
      const isWanted = steps.includes(step) || (isUsed && stored?.state === "lapsed" && !this.#voided.has(step.nonce));
      if (isWanted && stored?.state !== "sent") this.note(step, reading);
      else if (!isWanted && !isUsed && stored?.state === "sent") this.#end(stored, { state: "lapsed" });
    }
  }

  #close(): void {
    const [{ ledger }, { address }, reserve] = [this.#deps, this, this.reserve as Reserve];
    ledger.transaction(() => {
      ledger.noteReserve({ type: "emptied", address });
      if (this.isEmpty) endAlarm(ledger, reserve);
    });
  }

  /** One at a time, and the largest first, since a thief may be racing. */
  async #sendNext(reading: ReserveReading): Promise<void> {
    const { ledger, clock } = this.#deps;
    const { withdrawal } = this;
    const isWaiting = this.waiting.some(({ nonce }) => nonce === withdrawal?.signed.nonce);
    if (withdrawal?.lower && isWaiting && !this.isEmpty && reading.balance < BigInt(withdrawal.signed.amountAtomic))
      withdrawal.signed = await withdrawal.lower(reading);

    const drawIsWanted = clock.monotonic() < this.drawsUntil && this.reserve?.state === "open";
    const [next] = this.waiting
      .filter(({ kind }) => kind !== "draw" || drawIsWanted)
      .filter(
        ({ amountAtomic, validBefore }) => BigInt(amountAtomic) <= reading.balance && reading.seconds < validBefore,
      )
      .flatMap((transfer) => this.signed(transfer) ?? [])
      .sort((a, b) => Number(BigInt(b.amountAtomic) - BigInt(a.amountAtomic)));
    const last = next && this.#tries.get(next.nonce);
    if (!next || (last && clock.monotonic() - (last.endedAt ?? Infinity) < RESERVE_POLL_MS)) return;
    await ledger.durable();
    // A relayer may take a transfer and never answer, so the chain is read on meanwhile.
    void this.#relay(next);
  }

  async #relay(transfer: SignedTransfer): Promise<void> {
    const attempt: { endedAt?: number } = {};
    this.#tries.set(transfer.nonce, attempt);
    const { relayers, clock, onChange } = this.#deps;
    const refusal = await relayers.submit(this.token, railFor(this.#deps, this.token).asRelayed(transfer));
    attempt.endedAt = clock.monotonic();
    if (refusal?.problem === this.relayProblem) return;
    // One that says no may have sent it all the same.
    await this.step();
    if (!this.problem && this.waiting.some(({ nonce }) => nonce === transfer.nonce))
      this.relayProblem = refusal?.problem ?? null;
    onChange();
  }
}
