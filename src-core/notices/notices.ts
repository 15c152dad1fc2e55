import { Alerts } from "../api/owner/alerts.ts";
import type { NoticesView } from "../ipc/owner-methods.ts";
import type { ReserveWarning } from "../ipc/reserve-methods.ts";
import { LedgerError } from "../ledger/errors.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { unseenOutflows } from "../ledger/outflows.ts";
import type { LedgerRecord } from "../ledger/record.ts";
import type { Transport } from "../net/transport.ts";
import type { NotifySettings } from "../policy/notify.ts";
import type { Clock } from "../system/clock.ts";
import { coalesce } from "../system/coalesce.ts";
import { messageOf, UserError } from "../system/errors.ts";
import {
  MAX_IN_NOTICE,
  MINUTE,
  NOTICE_GATHER_MS,
  NOTICE_RETRY_MS,
  NOTICE_STALE_MS,
  RESERVE_NOTICE_REPEAT_MS,
} from "../system/limits.ts";
import type { Log } from "../system/log.ts";
import { type Allowances, spend, waitFor } from "./allowance.ts";
import {
  approvalNotice,
  capNotice,
  type Notice,
  outflowNotice,
  type ReachedCap,
  reserveNotice,
  resetsIn,
  testNotice,
  waitingIn,
} from "./compose.ts";
import { deliver, type Failure } from "./deliver.ts";
import { type Destination, type Message, messageFor, withdrawalOf } from "./formats.ts";

interface Deps {
  ledger: Ledger;
  clock: Clock;
  transport: Transport;
  log: Log;
  /** From the accepted policy alone, so that an edit of the file neither redirects nor silences anything. */
  settings(): NotifySettings | undefined;
  reserveWarnings?(): ReserveWarning[];
  onChange(): void;
}

/** What has been sent, kept in the ledger so that a restart neither loses nor repeats a notice, and refills no allowance. */
interface Progress extends NoticesView {
  allowances: Allowances;
  lastOutflow: string | null;
  /** Notices of requests, until they are withdrawn. */
  shown: { id: string; requests: string[]; at: number }[];
  /** Not yet sent. */
  caps: ReachedCap[];
  /** When each warning about the reserve was last sent. */
  reserve?: Record<string, number>;
}

interface Due {
  notice: Notice;
  sent(): void;
}

function noProgress(allowances: Allowances = {}): Progress {
  return { allowances, lastOutflow: null, shown: [], caps: [], failure: null, deliveredTs: null };
}

/**
 * Tells the owner, wherever they are, what needs them. It keeps no queue of requests or thefts: each pass compares the
 * ledger with what has been sent. A payment's record only sets a timer, so no payment waits for a notice.
 */
export class Notices {
  readonly #deps: Deps;
  readonly #alerts: Alerts;
  readonly #stopping = new AbortController();
  readonly #run = coalesce(() => this.#pass());
  #hasStarted = false;
  #progress: Progress;
  #to: Destination | undefined;
  #timer: { at: number; cancel(): void } | undefined;
  /** Failures in a row, and when the next try may be. */
  #retry = { count: 0, at: 0 };

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#to = this.#destination();
    const stored = deps.ledger.settings.get("notices");
    this.#progress = stored === undefined ? noProgress() : JSON.parse(stored);
    this.#alerts = new Alerts(deps, ({ kind, title, body, resetsTs }) => {
      if (kind !== "cap" || this.#progress.caps.length >= MAX_IN_NOTICE) return;
      const at = deps.clock.now();
      this.#progress.caps.push({ at, title, body: resetsTs ? `${body} ${resetsIn(resetsTs - at)}` : body });
      this.#passIn(NOTICE_GATHER_MS);
    });
  }

  get isOn(): boolean {
    return this.#to !== undefined;
  }

  get view(): NoticesView {
    const { failure, deliveredTs } = this.#progress;
    return { failure, deliveredTs };
  }

  start(): void {
    this.#hasStarted = true;
    this.#deps.ledger.on("record", (record) => this.#onRecord(record));
    this.#passIn(0);
  }

  /** Whatever is unsent goes after the next start. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#timer?.cancel();
    await this.#run();
  }

  /** Call it whenever the accepted policy may have changed. A new destination is told all that is still open. */
  followPolicy(): void {
    const to = this.#destination();
    if (JSON.stringify(to) === JSON.stringify(this.#to)) return;
    const { allowances, caps } = this.#progress;
    const isSamePlace = to?.url === this.#to?.url && to?.format === this.#to?.format;
    // An owner who is putting the settings right needs more tests, and only the owner can change the settings.
    const kept = isSamePlace ? this.#progress : { ...noProgress(), caps: to ? caps : [] };
    this.#progress = { ...kept, allowances: { ...allowances, test: 0 }, failure: null };
    this.#to = to;
    this.#retry = { count: 0, at: 0 };
    this.#save();
    this.#passIn(0);
  }

  async sendTest(): Promise<void> {
    const [to, { allowances }, now] = [this.#to, this.#progress, this.#deps.clock.now()];
    if (!to) throw new UserError("Notices are off. Set notify.url in the policy, and accept the edit.");
    const wait = waitFor(allowances, "test", now);
    if (wait > 0) throw new UserError(`Too many tests were sent. Try again in ${Math.ceil(wait / MINUTE)} minutes.`);
    spend(allowances, "test", now);
    const failure = await this.#deliver(messageFor(testNotice(), to), to);
    if (to === this.#to && !this.#stopping.signal.aborted) this.#note(failure);
    if (failure) throw new UserError(`The notice was not delivered: ${failure.message}`);
    this.#passIn(0);
  }

  #destination(): Destination | undefined {
    const settings = this.#deps.settings();
    return settings?.url ? { ...settings, url: settings.url } : undefined;
  }

  #onRecord(record: LedgerRecord): void {
    if (!this.#to) return;
    if (record.kind === "receipt") this.#alerts.onRecord(record);
    if (record.kind === "outflow") {
      // The alarm does not wait out the failures of lesser notices.
      this.#retry = { count: 0, at: 0 };
      this.#passIn(0);
    }
    const concernsRequest =
      record.kind === "grant" ||
      (record.kind === "payment" && (record.state === "waiting" || this.#isShown(record.paymentId)));
    if (concernsRequest) this.#passIn(NOTICE_GATHER_MS);
  }

  #isShown(requestId: string): boolean {
    return this.#progress.shown.some(({ requests }) => requests.includes(requestId));
  }

  #passIn(ms: number): void {
    const { clock } = this.#deps;
    const at = clock.monotonic() + ms;
    if (!this.#to || !this.#hasStarted || this.#stopping.signal.aborted) return;
    if (this.#timer && this.#timer.at <= at) return;
    this.#timer?.cancel();
    const cancel = clock.after(ms, () => {
      this.#timer = undefined;
      void this.#run();
    });
    this.#timer = { at, cancel };
  }

  /** Sends one message at most, so that the most urgent is chosen afresh each time. It never rejects. */
  async #pass(): Promise<void> {
    const [{ clock, log }, to] = [this.#deps, this.#to];
    if (!to) return;
    try {
      const backingOff = this.#retry.at - clock.monotonic();
      if (backingOff > 0) this.#passIn(backingOff);
      else if (!this.#stopping.signal.aborted && ((await this.#sendNext(to)) || (await this.#withdrawNext(to))))
        this.#passIn(NOTICE_GATHER_MS);
      this.#save();
    } catch (error) {
      log(`Notices: ${messageOf(error)}`);
    }
    // An allowance comes back, and a request lapses, with no record to say so.
    this.#passIn(MINUTE);
  }

  /** What the owner has not been told, the most urgent first. All of one kind make one notice. */
  *#due(now: number): Generator<Due> {
    const [{ ledger }, progress] = [this.#deps, this.#progress];
    const [outflow, ...earlier] = unseenOutflows(ledger, MAX_IN_NOTICE);
    if (outflow && outflow.id !== progress.lastOutflow)
      yield { notice: outflowNotice([outflow, ...earlier]), sent: () => (progress.lastOutflow = outflow.id) };

    const waiting = waitingIn(ledger, now).filter(({ id }) => !this.#isShown(id));
    if (waiting.length > 0) {
      const notice = approvalNotice(waiting);
      const requests = waiting.map(({ id }) => id);
      yield { notice, sent: () => progress.shown.push({ id: notice.id, requests, at: now }) };
    }

    for (const { code } of this.#deps.reserveWarnings?.() ?? []) {
      const lastTold = progress.reserve?.[code] ?? 0;
      const notice = Math.abs(now - lastTold) >= RESERVE_NOTICE_REPEAT_MS && reserveNotice(code, lastTold);
      if (notice) yield { notice, sent: () => (progress.reserve = { ...progress.reserve, [code]: now }) };
    }

    progress.caps = progress.caps.filter(({ at }) => now - at < NOTICE_STALE_MS);
    const [cap, ...others] = progress.caps;
    if (cap) yield { notice: capNotice([cap, ...others]), sent: () => progress.caps.splice(0, 1 + others.length) };
  }

  async #sendNext(to: Destination): Promise<boolean> {
    const now = this.#deps.clock.now();
    const due = this.#due(now).find(({ notice }) => waitFor(this.#progress.allowances, notice.kind, now) === 0);
    if (!due) return false;
    const { notice, sent } = due;
    this.#save();
    const failure = await this.#deliver(messageFor(notice, to), to);
    // A server that is slow to answer may count each try. Only the alarm is worth that risk.
    if (!failure || (failure.kind === "silent" && notice.kind !== "outflow"))
      spend(this.#progress.allowances, notice.kind, now);
    if (to !== this.#to || (failure && this.#stopping.signal.aborted)) return true;
    if (failure) this.#backOff();
    else sent();
    this.#note(failure);
    return true;
  }

  /** Takes back a notice once none of its requests waits. There is one of these for each notice, so they need no allowance. */
  async #withdrawNext(to: Destination): Promise<boolean> {
    const [{ ledger, clock }, progress] = [this.#deps, this.#progress];
    const waiting = new Set(waitingIn(ledger, clock.now()).map(({ id }) => id));
    const answered = progress.shown.find(({ requests }) => !requests.some((id) => waiting.has(id)));
    if (!answered) return false;
    const message = clock.now() - answered.at < NOTICE_STALE_MS && withdrawalOf(answered.id, to);
    const failure = message ? await this.#deliver(message, to) : undefined;
    // An older ntfy refuses this, and the owner has lost nothing by that.
    if (failure?.kind === "unavailable") this.#backOff();
    else progress.shown.splice(progress.shown.indexOf(answered), 1);
    return true;
  }

  #deliver(message: Message, to: Destination): Promise<Failure | undefined> {
    return deliver(message, to, { ...this.#deps, signal: this.#stopping.signal });
  }

  #backOff(): void {
    const { count } = this.#retry;
    const ms = Math.min(NOTICE_RETRY_MS.first * 2 ** count, NOTICE_RETRY_MS.longest);
    this.#retry = { count: count + 1, at: this.#deps.clock.monotonic() + ms };
  }

  #note(failure: Failure | undefined): void {
    const [{ clock, log, onChange }, progress] = [this.#deps, this.#progress];
    if (failure && failure.message !== progress.failure) log(`A notice was not delivered: ${failure.message}`);
    if (!failure) {
      progress.deliveredTs = clock.now();
      this.#retry = { count: 0, at: 0 };
    }
    progress.failure = failure?.message ?? null;
    this.#save();
    onChange();
  }

  #save(): void {
    const [{ ledger }, text] = [this.#deps, JSON.stringify(this.#progress)];
    try {
      if (ledger.settings.get("notices") !== text) ledger.transaction(() => ledger.settings.set("notices", text));
    } catch (error) {
      // The ledger reports a full disk, and notices go on from memory.
      if (!(error instanceof LedgerError)) throw error;
    }
  }
}
