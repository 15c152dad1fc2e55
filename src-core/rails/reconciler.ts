import { EventEmitter } from "node:events";
import type { Ledger } from "../ledger/ledger.ts";
import type { SettingKey } from "../ledger/settings.ts";
import type { Address } from "../money/catalog.ts";
import { type Clock, waitAtMost } from "../system/clock.ts";
import { coalesce } from "../system/coalesce.ts";
import { messageOf } from "../system/errors.ts";
import { CHAIN_WAIT_MS, POLL_BUSY_MS, POLL_IDLE_MS } from "../system/limits.ts";
import type { ChainView, Observation, Observer, Reading } from "./observer.ts";

export interface ReconcilerDeps {
  ledger: Ledger;
  clock: Clock;
  wallet(): Address | null;
  enabledNetworks(): readonly string[];
  /** Asked once for each pair. */
  observerFor(network: string, payer: Address): Observer;
}

/** What a purchase may know of the chain. */
export interface Chain {
  view(network: string, payer: Address): ChainView | null;
  /** Reads the chain now, but gives up waiting after a few seconds. False if it gave up. */
  refresh(network: string, payer: Address): Promise<boolean>;
}

/** Stores what one observer reads, and keeps what its last pass saw. */
class Link {
  /** Null until the first pass has ended. */
  view: ChainView | null = null;
  /** Resolves when the last pass has finished with older blocks. It never rejects. */
  backlog: Promise<void> = Promise.resolve();
  /** Resolves after a pass that began after the call. It never rejects. */
  readonly pass = coalesce(() => this.#pass().catch((error: unknown) => this.#publish(this.view, messageOf(error))));
  readonly #deps: ReconcilerDeps;
  readonly #observer: Observer;
  readonly #cursorKey: SettingKey;
  readonly #onView: () => void;
  #backlogProblem: string | null = null;

  constructor(deps: ReconcilerDeps, network: string, payer: Address, onView: () => void) {
    this.#deps = deps;
    this.#observer = deps.observerFor(network, payer);
    this.#cursorKey = `cursor ${network} ${payer}`;
    this.#onView = onView;
  }

  get catchingUp(): boolean {
    const cursor = this.#deps.ledger.settings.get(this.#cursorKey);
    return cursor !== undefined && this.#observer.hasBacklog(cursor);
  }

  async #pass(): Promise<void> {
    await this.backlog;
    const { payments, settings } = this.#deps.ledger;
    const observation = await this.#observer.observe(payments, settings.get(this.#cursorKey));
    this.#store(observation);
    // A purchase may be waiting for this pass, and it has no need of older blocks.
    this.backlog = this.#catchUp(observation);
    this.#publish(observation.view, null);
  }

  async #catchUp(observation: Observation): Promise<void> {
    try {
      for await (const reading of observation.backlog()) this.#store(reading);
      this.#backlogProblem = null;
    } catch (error) {
      this.#backlogProblem = messageOf(error);
    }
  }

  /** The judgement and the cursor are one transaction, so neither a crash nor a failed write skips a block. */
  #store(reading: Reading): void {
    const { ledger, clock } = this.#deps;
    ledger.transaction(() => {
      const { events, outflows } = reading.judge(clock.now());
      for (const { paymentId, event } of events) ledger.apply(paymentId, event);
      for (const outflow of outflows) if (!ledger.records.hasOutflow(outflow.id)) ledger.append(outflow);
      ledger.settings.set(this.#cursorKey, reading.cursor);
    });
  }

  #publish(seen: Observation["view"] | null, problem: string | null): void {
    const { head, holdings } = seen ?? { head: null, holdings: new Map() };
    this.view = { at: this.#deps.clock.now(), problem, backlogProblem: this.#backlogProblem, head, holdings };
    this.#onView();
  }
}

/** Watches each enabled network for the wallet, and any other on which money is still held. It is off the payment path. */
export class Reconciler extends EventEmitter<{ view: [] }> implements Chain {
  readonly #deps: ReconcilerDeps;
  readonly #links = new Map<string, Link>();
  readonly #polling = new Set<Link>();
  #cancelTick: (() => void) | undefined;

  constructor(deps: ReconcilerDeps) {
    super();
    this.#deps = deps;
  }

  start(): void {
    this.#cancelTick?.();
    this.#cancelTick = this.#deps.clock.after(POLL_BUSY_MS, () => this.start());
    // A ledger that cannot be read already stops payments, and says so there.
    this.poll().catch(() => {});
  }

  stop(): void {
    this.#cancelTick?.();
  }

  view(network: string, payer: Address): ChainView | null {
    return this.#link(network, payer).view;
  }

  async refresh(network: string, payer: Address): Promise<boolean> {
    let done = false;
    const pass = this.#link(network, payer)
      .pass()
      .then(() => {
        done = true;
      });
    await waitAtMost(this.#deps.clock, CHAIN_WAIT_MS, pass);
    return done;
  }

  /** One pass over each network that is due one. */
  async poll(): Promise<void> {
    const { ledger, clock, wallet, enabledNetworks } = this.#deps;
    const payer = wallet();
    const busy = new Set(ledger.payments.holders().map((holder) => this.#link(holder.network, holder.payer)));
    const watched = payer ? enabledNetworks().map((network) => this.#link(network, payer)) : [];
    const isDue = (link: Link): boolean =>
      busy.has(link) ||
      link.catchingUp ||
      !link.view ||
      Math.abs(clock.now() - link.view.at) >= POLL_IDLE_MS - POLL_BUSY_MS;
    const due = [...new Set([...busy, ...watched])].filter((link) => isDue(link) && !this.#polling.has(link));
    await Promise.all(
      due.map(async (link) => {
        this.#polling.add(link);
        await link.pass();
        await link.backlog;
        this.#polling.delete(link);
      }),
    );
  }

  #link(network: string, payer: Address): Link {
    const key = `${network} ${payer}`;
    let link = this.#links.get(key);
    if (!link) {
      link = new Link(this.#deps, network, payer, () => this.emit("view"));
      this.#links.set(key, link);
    }
    return link;
  }
}
