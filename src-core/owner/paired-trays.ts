import { hash } from "node:crypto";
import type { PairedTrayView } from "../ipc/owner-methods.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Clock } from "../system/clock.ts";
import { UserError } from "../system/errors.ts";
import { neutralise } from "../system/inert.ts";
import { MAX_PAIRED_TRAYS } from "../system/limits.ts";

export interface PairedTray extends Omit<PairedTrayView, "connected"> {
  publicKey: string;
}

/** How the ledger names a tray. Two laptops may have one name. */
export function labelOf({ name, id }: PairedTray): string {
  return `${name} (${id})`;
}

/** The trays on other machines that may answer for this core. */
export class PairedTrays {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  /** The key of each open connection, by what ends it. */
  readonly #links = new Map<() => void, string>();

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  get view(): PairedTrayView[] {
    const connected = new Set(this.#links.values());
    return this.#all().map(({ publicKey, ...tray }) => ({ ...tray, connected: connected.has(publicKey) }));
  }

  find(publicKey: string | undefined): PairedTray | undefined {
    return this.#all().find((tray) => tray.publicKey === publicKey);
  }

  attach({ publicKey }: PairedTray, hangUp: () => void, closed: Promise<void>): void {
    this.#links.set(hangUp, publicKey);
    void closed.then(() => this.#links.delete(hangUp));
  }

  /** The caller has checked the passphrase. */
  async pair(name: string, publicKey: string): Promise<void> {
    const others = this.#all().filter((other) => other.publicKey !== publicKey);
    if (others.length >= MAX_PAIRED_TRAYS)
      throw new UserError(`${MAX_PAIRED_TRAYS} trays are paired there already. Unpair one first.`);
    const id = hash("sha256", publicKey).slice(0, 8);
    const tray = { id, name: neutralise(name), publicKey, pairedTs: this.#clock.now() };
    await this.#store([...others, tray], "pair_tray", tray);
  }

  /** It only tightens, so it needs no passphrase. Resolves once a power cut could not undo it. */
  async unpair(id: string): Promise<void> {
    const tray = this.#all().find((one) => one.id === id);
    if (!tray) throw new UserError("That tray is not paired.");
    const others = this.#all().filter((one) => one.id !== id);
    await this.#store(others, "unpair_tray", tray);
    for (const [hangUp, publicKey] of this.#links) if (publicKey === tray.publicKey) hangUp();
  }

  #all(): PairedTray[] {
    return JSON.parse(this.#ledger.settings.get("pairedTrays") ?? "[]");
  }

  #store(trays: PairedTray[], action: "pair_tray" | "unpair_tray", about: PairedTray): Promise<void> {
    this.#ledger.transaction(() => {
      this.#ledger.settings.set("pairedTrays", JSON.stringify(trays));
      this.#ledger.noteOwner(action, labelOf(about));
    });
    return this.#ledger.durable();
  }
}
