import type { BrokenCore } from "../api/core.ts";
import type { Paths } from "../ipc/paths.ts";
import { Sockets } from "../sockets/sockets.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { SECOND } from "../system/limits.ts";
import { basicsOf, type CoreOptions } from "./open-core.ts";
import { upgradeLedger } from "./upgrade-ledger.ts";

/** An upgrade that is over this soon is not worth turning a client away for. */
const QUIET_UPGRADE_MS = SECOND;

/** An upgrade that did not finish. */
export interface Unupgraded {
  core: BrokenCore;
  /** When another try is worth its cost, by `performance.now()`. */
  retryAt: number;
  /** Set if it was told to stop. Whoever told it waits for the core's very end. */
  stoppers?: Sockets;
}

/** Upgrades the ledger. If that takes long, the sockets answer meanwhile, to say how far it has got. */
export async function upgradeInView(
  paths: Paths,
  options: CoreOptions & { onUpgrade?(message: string): void },
): Promise<Unupgraded | undefined> {
  const core: BrokenCore = { ...basicsOf(paths, options), fault: new UserError() };
  const stop = new AbortController();
  const sockets = new Sockets(core, () =>
    stop.abort(new UserError("The ledger's upgrade was stopped. It begins again at the next start.")),
  );
  const startedAt = performance.now();
  let listening: Promise<void> | undefined;
  let shown: number | undefined;
  const report = (done: number): void => {
    const percent = Math.floor(100 * done);
    if (percent === shown) return;
    shown = percent;
    core.fault = new UserError(
      `Purser is upgrading its ledger for this version, and is ${percent}% done. Nothing is paid until it has finished; repeat the call then.`,
    );
    if (listening && percent % 10 === 0) options.onUpgrade?.(core.fault.message);
  };
  report(0);
  core.log(`Upgrading the ledger: process ${process.pid}.`);
  const timer = setTimeout(() => {
    listening = sockets.listen().catch((error: unknown) => core.log(messageOf(error)));
    options.onUpgrade?.(core.fault.message);
  }, QUIET_UPGRADE_MS);
  try {
    await upgradeLedger(paths, report, stop.signal);
    core.log("The ledger is upgraded.");
    return stop.signal.aborted ? { core, retryAt: 0, stoppers: sockets } : undefined;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    core.fault = error;
    const retryAt = performance.now() + 5 * SECOND + 10 * (performance.now() - startedAt);
    return { core, retryAt, ...(stop.signal.aborted && { stoppers: sockets }) };
  } finally {
    clearTimeout(timer);
    await listening;
    // Clients find the working core when they connect again.
    sockets.stopListening();
    await sockets.letCommandsFinish();
    await sockets.hangUp();
  }
}
