import { readFileSync } from "node:fs";
import type { StatusView } from "../ipc/views.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { leftOf } from "../money/budget.ts";
import { toUsd } from "../money/usd.ts";
import type { ReservedPayment } from "../payment/payment.ts";
import { decide } from "../policy/decide.ts";
import type { PolicyFacts } from "../policy/facts.ts";
import { parsePolicy } from "../policy/parse-policy.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Policy } from "../policy/schema.ts";
import type { SharedBudget } from "../purchase/call.ts";
import { coalesce } from "../system/coalesce.ts";
import { UserError } from "../system/errors.ts";
import { replaceFile } from "../system/files.ts";
import { FLEET_POLL_MS, FLEET_REPORT_BATCH } from "../system/limits.ts";
import { removeFile } from "../system/remove.ts";
import type { Database } from "./database.ts";
import {
  changeOf,
  type FleetState,
  type Intents,
  type ReserveAnswer,
  renamingOf,
  reservationOf,
  spentOf,
} from "./protocol.ts";
import { isKnownFormat } from "./schema.ts";

const FLEET_PAUSED: Refusal = {
  code: "paused",
  rule: "fleet",
  message: "The fleet is paused. Only its admin can resume it.",
};
const DUPLICATE: Refusal = {
  code: "duplicate_intent",
  rule: "fleet",
  message: "Another machine in the fleet has already paid for this intentId. To buy it again, use a new intentId.",
};
const JUST_CHANGED: Refusal = {
  code: "fleet_unavailable",
  rule: "fleet",
  message: "The fleet's policy has just changed, and nothing was paid. Repeat the call.",
};

/** This core's place in a fleet. A core that has joined none loads no driver. */
export class Membership implements SharedBudget {
  /** Reads the fleet's state, and tells it what has become of this member's payments. It never rejects. */
  readonly refresh = coalesce(() => this.#refresh());
  joined: boolean;
  /** The last one seen, which still applies while the database is away. */
  policy: Policy | undefined;
  readonly #ledger: Ledger;
  readonly #urlFile: string;
  readonly #onChange: () => void;
  #database: Promise<Database> | undefined;
  #state: FleetState | undefined;
  #failure: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(ledger: Ledger, urlFile: string, onChange: () => void) {
    this.#ledger = ledger;
    this.#urlFile = urlFile;
    this.#onChange = onChange;
    this.joined = ledger.settings.get("fleetMember") !== undefined;
    const parsed = this.joined ? parsePolicy(ledger.settings.get("fleetPolicy") ?? "") : undefined;
    if (parsed && "policy" in parsed) this.policy = { ...parsed.policy, ofFleet: true };
  }

  get problem(): Refusal | undefined {
    if (!this.joined) return undefined;
    if (this.#failure === undefined) return this.#state?.paused ? FLEET_PAUSED : undefined;
    const message = `The fleet's database cannot be used (${this.#failure}), so no new payment is made. Purser keeps trying; repeat the call later.`;
    return { code: "fleet_unavailable", rule: "fleet", message };
  }

  /** Whether the fleet has been told everything. */
  get upToDate(): boolean {
    return !this.joined || this.#unreported(1).length === 0;
  }

  start(): void {
    if (!this.joined || this.#timer) return;
    this.#timer = setInterval(this.refresh, FLEET_POLL_MS);
    void this.refresh();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    if (this.joined && this.#failure === undefined) await this.refresh();
    const database = await this.#database?.catch(() => undefined);
    this.#timer = this.#database = undefined;
    void database?.end();
  }

  leftToday(test: boolean): bigint | undefined {
    if (!this.#state || !this.policy) return undefined;
    return leftOf(this.policy.caps.dailyUsd, BigInt(this.#state[test ? "test" : "real"]));
  }

  status(test: boolean): NonNullable<StatusView["fleet"]> {
    const state = this.#failure === undefined ? this.#state : undefined;
    return {
      member: this.#ledger.settings.get("fleetMember") ?? "",
      reachable: state !== undefined,
      paused: state?.paused ?? false,
      daySpentUsd: state ? toUsd(state[test ? "test" : "real"]) : null,
      dayRemainingUsd: state ? toUsd(this.leftToday(test) ?? 0n) : null,
    };
  }

  async join(url: string): Promise<void> {
    const ledger = this.#ledger;
    if (this.joined && this.#url() === url) return;
    // Another fleet might allow more than this one.
    if (this.joined) throw new UserError("This machine is already in a fleet. Leave that one first.");
    const { Database, describeDatabaseError } = await import("./database.ts");
    const database = new Database(url);
    const state = await this.#readState(database)
      .catch((error: unknown) => {
        throw new UserError(`The fleet cannot be joined: ${describeDatabaseError(error)}.`);
      })
      .finally(() => database.end());
    replaceFile(this.#urlFile, url);
    ledger.transaction(() => {
      ledger.settings.set("fleetMember", state.member);
      ledger.noteOwner("join_fleet", state.member);
      ledger.settings.set("fleetReportedSeq", String(ledger.head.seq));
      this.#adopt(state);
    });
    this.joined = true;
    this.start();
  }

  async leave(): Promise<void> {
    const ledger = this.#ledger;
    await this.stop();
    ledger.transaction(() => {
      for (const key of ["fleetMember", "fleetPolicy", "fleetReportedSeq"] as const) ledger.settings.remove(key);
      ledger.noteOwner("leave_fleet");
    });
    this.joined = false;
    this.policy = this.#state = this.#failure = undefined;
    removeFile(this.#urlFile);
  }

  check(facts: PolicyFacts, intentId: string | null): Promise<Refusal | undefined> {
    return this.#ask(facts, { own: intentId, answered: [] });
  }

  reserve(payment: ReservedPayment, facts: PolicyFacts, intentId: string | null): Promise<Refusal | undefined> {
    return this.#ask(facts, { own: intentId, answered: payment.intentIds }, payment);
  }

  async rename(paymentId: string, intentIds: readonly string[], added: string | null): Promise<Refusal | undefined> {
    if (!this.#state && this.#failure === undefined) await this.refresh();
    const state = this.#state;
    if (this.#failure !== undefined || !state) return this.problem;
    const answer = await this.#reserve(
      renamingOf(paymentId, { own: added, answered: intentIds }, Date.now()),
      state,
      false,
    );
    if (!answer) return this.problem;
    // Any other verdict is about money, and none is asked for.
    return { duplicate: DUPLICATE, paused: FLEET_PAUSED, stale: JUST_CHANGED }[answer.verdict as string];
  }

  #reserve(reservation: object, { version }: FleetState, dry: boolean): Promise<ReserveAnswer | undefined> {
    return this.#use((database) => database.call<ReserveAnswer>("reserve", reservation, version, dry));
  }

  /** If the answer is lost the payment is refused and released here, and the next report releases whatever the fleet holds. */
  async #ask(facts: PolicyFacts, intents: Intents, payment?: ReservedPayment): Promise<Refusal | undefined> {
    const decidedUnder = this.policy;
    if (!this.#state && this.#failure === undefined) await this.refresh();
    for (let tries = 0; tries < 2; tries++) {
      const [state, policy] = [this.#state, this.policy];
      if (this.#failure !== undefined || !state || !policy) return this.problem ?? JUST_CHANGED;
      if (policy !== decidedUnder) {
        const decision = decide([policy], facts);
        if (decision.verdict === "refuse") return decision.refusal;
        if (decision.verdict === "ask" && !payment?.asks.length) return JUST_CHANGED;
      }
      const answer = await this.#reserve(reservationOf(facts, intents, payment), state, !payment);
      if (answer?.verdict !== "stale") return answer ? this.#refusalOf(answer, policy, facts) : this.problem;
      await this.refresh();
    }
    return JUST_CHANGED;
  }

  #refusalOf(answer: ReserveAnswer, policy: Policy, facts: PolicyFacts): Refusal | undefined {
    switch (answer.verdict) {
      case "held":
        return undefined;
      case "paused":
        return FLEET_PAUSED;
      case "duplicate":
        return DUPLICATE;
      case "over": {
        const decision = decide([policy], { ...facts, spent: spentOf(answer) });
        if (decision.verdict !== "refuse") return JUST_CHANGED;
        const { code, rule, message } = decision.refusal;
        return { code, rule: `fleet.${rule}`, message: `The fleet shares one budget. ${message}` };
      }
      case "ended":
      case "stale":
        return JUST_CHANGED;
    }
  }

  #url(): string {
    return readFileSync(this.#urlFile, "utf8");
  }

  /** Undefined if it failed, which refuses payments at once until a later refresh works. */
  async #use<T>(work: (database: Database) => Promise<T>): Promise<T | undefined> {
    try {
      this.#database ??= import("./database.ts").then(({ Database }) => new Database(this.#url()));
      const database = await this.#database.catch((error: unknown) => {
        this.#database = undefined;
        throw error;
      });
      return await work(database);
    } catch (error) {
      this.#failure = (await import("./database.ts")).describeDatabaseError(error);
      this.#onChange();
      return undefined;
    }
  }

  async #readState(database: Database): Promise<FleetState> {
    const state = await database.call<FleetState>("state");
    if (!state || !isKnownFormat(state.format)) throw new Error("it was set up by another version of Purser");
    return state;
  }

  #adopt(state: FleetState): void {
    if (state.policy !== this.#ledger.settings.get("fleetPolicy") || !this.policy) {
      const parsed = parsePolicy(state.policy, "its policy, at");
      if ("problem" in parsed) throw new UserError(parsed.problem);
      this.#ledger.transaction(() => this.#ledger.settings.set("fleetPolicy", state.policy));
      this.policy = { ...parsed.policy, ofFleet: true };
    }
    const changed = this.#failure !== undefined || JSON.stringify(state) !== JSON.stringify(this.#state);
    [this.#state, this.#failure] = [state, undefined];
    if (changed) this.#onChange();
  }

  /** The ledger's own records are the outbox, so a crash loses no report. */
  #unreported(limit: number): { seq: number; id: string }[] {
    return this.#ledger.records.decidedAfter(Number(this.#ledger.settings.get("fleetReportedSeq")), limit);
  }

  async #refresh(): Promise<void> {
    const ledger = this.#ledger;
    if (!this.joined) return;
    await this.#use(async (database) => {
      for (let more = true; more; ) {
        const events = this.#unreported(FLEET_REPORT_BATCH);
        more = events.length === FLEET_REPORT_BATCH;
        const reportedSeq = String(more ? events.at(-1)?.seq : ledger.head.seq);
        const payments = [...new Set(events.map(({ id }) => id))].flatMap((id) => ledger.payments.get(id) ?? []);
        const changes = payments.flatMap((payment) => changeOf(payment) ?? []);
        // A release that a power cut could undo here must not reach the fleet first.
        if (changes.length > 0) await ledger.durable().then(() => database.call("report", changes));
        ledger.transaction(() => ledger.settings.set("fleetReportedSeq", reportedSeq));
      }
      this.#adopt(await this.#readState(database));
    });
  }
}
