import { EventEmitter } from "node:events";
import type { Ledger } from "../ledger/ledger.ts";
import { type Address, networkOf, type Token } from "../money/catalog.ts";
import { type Clock, waitAtMost } from "../system/clock.ts";
import { CHAIN_WAIT_MS, POLL_BUSY_MS, POLL_IDLE_MS } from "../system/limits.ts";
import type { ChainReader } from "./evm/watch/chain-reader.ts";
import { type ChainView, NetworkLink } from "./evm/watch/network-link.ts";
import { Watcher } from "./evm/watch/watcher.ts";

export interface ReconcilerDeps {
  ledger: Ledger;
  clock: Clock;
  wallet(): Address | null;
  enabledNetworks(): readonly string[];
  tokens(): readonly Token[];
  /** The same objects for as long as the endpoints stay the same. */
  readers(network: string): readonly ChainReader[];
}

/** What a purchase may know of the chain. */
export interface Chain {
  view(network: string, payer: Address): ChainView | null;
  /** Reads the chain now, but gives up waiting after a few seconds. False if it gave up. */
  refresh(network: string, payer: Address): Promise<boolean>;
}

/** Watches each enabled network for the wallet, and any other on which money is still held. It is off the payment path. */
export class Reconciler extends EventEmitter<{ view: [] }> implements Chain {
  readonly #deps: ReconcilerDeps;
  readonly #links = new Map<string, NetworkLink>();
  readonly #polling = new Set<NetworkLink>();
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
    const isDue = (link: NetworkLink): boolean =>
      busy.has(link) ||
      link.watcher.catchingUp ||
      !link.view ||
      Math.abs(clock.now() - link.view.at) >= POLL_IDLE_MS - POLL_BUSY_MS;
    const due = [...new Set([...busy, ...watched])].filter((link) => isDue(link) && !this.#polling.has(link));
    await Promise.all(
      due.map(async (link) => {
        this.#polling.add(link);
        await link.pass();
        await link.idle();
        this.#polling.delete(link);
      }),
    );
  }

  #link(network: string, payer: Address): NetworkLink {
    const key = `${network} ${payer}`;
    let link = this.#links.get(key);
    if (!link) {
      const { ledger, clock, readers, tokens } = this.#deps;
      const source = {
        readers: () => readers(network),
        tokens: () => tokens().filter((token) => token.network === network),
      };
      link = new NetworkLink(new Watcher(networkOf(network), payer, ledger, clock), source, clock, () =>
        this.emit("view"),
      );
      this.#links.set(key, link);
    }
    return link;
  }
}
