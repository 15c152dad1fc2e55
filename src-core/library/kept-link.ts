import { setImmediate as nextTurn } from "node:timers/promises";
import type { Link } from "../ipc/link.ts";
import { KEPT_CONNECTION_MS } from "../system/limits.ts";

const idle = new Set<KeptLink>();

/** A connection to the core that serves one call after another for a short while. An idle one does not keep a script alive. */
export class KeptLink {
  readonly link: Link;
  /** All that its hello said. Only a call that would say the same may have it. */
  readonly #name: string;
  #usableUntil = performance.now() + KEPT_CONNECTION_MS;

  constructor(name: string, link: Link) {
    this.#name = name;
    this.link = link;
    setTimeout(this.retire, KEPT_CONNECTION_MS).unref();
  }

  static async take(name: string): Promise<KeptLink | undefined> {
    const kept = idle.values().find((one) => one.#name === name);
    if (!kept) return undefined;
    idle.delete(kept);
    kept.link.socket.ref();
    // The core may have gone while the program was busy. Sockets are read between any two turns of the event loop.
    await nextTurn();
    await nextTurn();
    if (kept.#isUsable) return kept;
    kept.link.socket.destroy();
    return undefined;
  }

  get #isUsable(): boolean {
    return this.link.socket.readyState === "open" && performance.now() < this.#usableUntil;
  }

  /** A call that is using it goes on. */
  readonly retire = (): void => {
    this.#usableUntil = 0;
    if (idle.delete(this)) this.link.socket.destroy();
  };

  putBack(): void {
    if (!this.#isUsable) return void this.link.socket.destroy();
    this.link.socket.unref();
    idle.add(this);
  }
}
