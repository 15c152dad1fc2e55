import type { HttpCarrier } from "../carriers/carrier.ts";
import type { Token } from "../money/catalog.ts";
import type { PurchaseDeps } from "../purchase/call.ts";
import { messageOf, UserError } from "../system/errors.ts";
import type { Log } from "../system/log.ts";
import type { Discovery } from "./discovery.ts";
import type { IndexPaths } from "./index-thread.ts";

export interface DiscoveryDeps extends Pick<PurchaseDeps, "ledger" | "clock" | "rules"> {
  http: HttpCarrier;
  log: Log;
  /** The built `index-thread.ts`. */
  script: string;
  paths: IndexPaths;
  tokens(): readonly Token[];
  /** From the accepted policy alone: an edit that awaits the owner must not make Purser contact anybody. */
  catalogs(): readonly string[];
}

/** All of this folder that a core loads until it has a catalog, or is asked to search. */
export class DiscoveryOnDemand {
  readonly #deps: DiscoveryDeps;
  #loaded: Promise<Discovery> | undefined;
  #phase: "new" | "started" | "stopped" = "new";

  constructor(deps: DiscoveryDeps) {
    this.#deps = deps;
  }

  load(): Promise<Discovery> {
    if (this.#phase === "stopped") throw new UserError("Purser's core is stopping. Repeat the same call.");
    this.#loaded ??= import("./discovery.ts").then(({ Discovery }) => new Discovery(this.#deps));
    return this.#loaded;
  }

  start(): void {
    this.#phase = "started";
    this.follow();
  }

  /** Called when the policy changes, and now and then. */
  follow(): void {
    if (this.#phase !== "started" || (!this.#loaded && this.#deps.catalogs().length === 0)) return;
    this.load()
      .then((discovery) => discovery.follow())
      .catch((error: unknown) => this.#deps.log(`Catalogs were not refreshed: ${messageOf(error)}`));
  }

  async stop(): Promise<void> {
    this.#phase = "stopped";
    await this.#loaded?.then(
      (discovery) => discovery.stop(),
      () => {},
    );
  }
}
