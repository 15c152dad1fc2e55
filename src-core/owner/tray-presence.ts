import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { TRAY_START_TIMEOUT_MS } from "../system/limits.ts";
import { type Environment, hasDisplay } from "../system/platform.ts";
import type { DesktopSession } from "./desktop.ts";
import { findTray } from "./find-tray.ts";

/** Whether a tray is connected, and starting one when the owner is needed. */
export class TrayPresence {
  readonly #dataDir: string;
  readonly #desktop: DesktopSession;
  readonly #connected = { here: 0, remote: 0 };
  #starting: PromiseWithResolvers<boolean> | undefined;

  constructor(dataDir: string, desktop: DesktopSession) {
    this.#dataDir = dataDir;
    this.#desktop = desktop;
  }

  /** On this machine or another. */
  get isOpen(): boolean {
    return this.isOpenHere || this.#connected.remote > 0;
  }

  get isOpenHere(): boolean {
    return this.#connected.here > 0;
  }

  attach(closed: Promise<void>, where: "here" | "remote"): void {
    this.#connected[where]++;
    if (where === "here") this.#starting?.resolve(true);
    void closed.then(() => this.#connected[where]--);
  }

  /** Resolves with whether a tray is open on this machine. */
  async summon(): Promise<boolean> {
    if (this.isOpenHere) return true;
    if (this.#starting) return this.#starting.promise;
    const { ELECTRON_RUN_AS_NODE: _, ...environment }: Environment = this.#desktop.environment();
    const known = this.#desktop.tray;
    const tray = known && existsSync(known.command) ? known : findTray(this.#dataDir, environment);
    if (!tray || !hasDisplay(environment)) return false;

    const starting = Promise.withResolvers<boolean>();
    this.#starting = starting;
    const timer = setTimeout(() => starting.resolve(false), TRAY_START_TIMEOUT_MS);
    // A tray that is running and not connected takes this as a nudge, and the new process ends without a fault.
    spawn(tray.command, [...tray.args, "--background"], {
      env: { ...environment, PURSER_DATA_DIR: this.#dataDir },
      detached: true,
      stdio: "ignore",
    })
      .on("error", () => starting.resolve(false))
      .on("exit", (code) => code !== 0 && starting.resolve(false))
      .unref();
    try {
      return await starting.promise;
    } finally {
      clearTimeout(timer);
      this.#starting = undefined;
    }
  }
}
