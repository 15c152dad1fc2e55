import { existsSync, readFileSync } from "node:fs";
import type { BrokenCore, Core } from "../api/core.ts";
import type { Paths } from "../ipc/paths.ts";
import type { Lock } from "../ledger/lock.ts";
import { toUsd } from "../money/usd.ts";
import { finishRestore } from "../owner/finish-restore.ts";
import { policyJsonSchema } from "../policy/schema.ts";
import { Sockets } from "../sockets/sockets.ts";
import { coalesce } from "../system/coalesce.ts";
import { messageOf } from "../system/errors.ts";
import { replaceFile } from "../system/files.ts";
import { HOUSEKEEPING_MS, IDLE_EXIT_MS, SECOND } from "../system/limits.ts";
import { VERSION } from "../system/version.ts";
import { type CoreOptions, openCore } from "./open-core.ts";
import { upgradeInView } from "./upgrade-in-view.ts";
import { needsUpgrade } from "./upgrade-ledger.ts";

export interface RunOptions extends CoreOptions {
  /** A core that was started on demand leaves when nothing needs it. */
  exitWhenIdle?: boolean;
  /** Told now and then how far an upgrade of the ledger has got. */
  onUpgrade?(message: string): void;
  /** Runs before any client is let in. */
  prepare?(core: Core): void | Promise<void>;
}

export interface RunningCore {
  core: Core | BrokenCore;
  /** Finishes what is in flight first. */
  stop(): Promise<void>;
  /** Resolves with the reason, if the core had to stop because its files were taken from it. */
  stopped: Promise<string | undefined>;
}

const MADE_WAY = "The core's ledger or lock was moved, replaced or deleted, so it signs nothing more, and stops.";

const RESTORED = "A backup has been restored, so the core stops. The next one starts on it.";

function hasOpenBusiness({ ledger, content, fleet, purchases, moving, reserving }: Core): boolean {
  // A full disk leaves a paid answer, or its receipt, only in memory.
  if (content.unwritten > 0 || ledger.payments.beingSent().length > 0) return true;
  if (ledger.withdrawals.open().length > 0 || moving.emptying.isBusy || reserving.isBusy) return true;
  return (
    ledger.payments.holders().length + ledger.payments.asked().length + purchases.inFlight.length > 0 || !fleet.upToDate
  );
}

/** The last chance for what a full disk has left in memory. */
async function writeWhatIsOwed({ ledger, content, log }: Core): Promise<void> {
  try {
    ledger.owed.settle();
  } catch (error) {
    log(messageOf(error));
  }
  await content.catchUp();
  if (content.unwritten > 0) log(`The disk is full, so paid answers are lost as the core stops: ${content.unwritten}.`);
}

/** For editors: config.json points to it. */
function writePolicySchema(path: string): void {
  const text = `${JSON.stringify(policyJsonSchema(), null, 2)}\n`;
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) replaceFile(path, text);
}

/** A core's life, from a locked directory to a clean stop. */
export async function runCore(paths: Paths, lock: Lock, options: RunOptions): Promise<RunningCore> {
  await finishRestore(paths);
  const unupgraded = needsUpgrade(paths) ? await upgradeInView(paths, options) : undefined;
  const core = unupgraded?.core ?? (await openCore(paths, lock, options));
  const live = "fault" in core ? undefined : core;
  const stopped = Promise.withResolvers<string | undefined>();
  const sockets = new Sockets(core, () => void stop());
  const timers: NodeJS.Timeout[] = [];
  let stopping = false;

  const stop = (): Promise<void> => end({ forGood: true });

  async function end({ forGood, why }: { forGood: boolean; why?: string }): Promise<void> {
    if (stopping) return void (await stopped.promise);
    stopping = true;
    if (why) core.log(why);
    for (const timer of timers) clearInterval(timer);
    sockets.stopListening();
    if (forGood) sockets.tellTraysOfStop();
    const tell = (): void =>
      sockets.tellStoppers({
        waitingFor:
          live?.purchases.inFlight.map(({ host, offer }) => ({ host, amountUsd: toUsd(offer.priceMicroUsd) })) ?? [],
      });
    const telling = setInterval(tell, SECOND / 4);
    await Promise.all([live?.purchases.drain(), ...[...core.closers].map((close) => close())]);
    clearInterval(telling);
    // The results of those payments are a turn away from their sockets.
    await new Promise((resume) => setTimeout(resume, 50));
    if (!live && !forGood) await sockets.letCommandsFinish();
    await sockets.hangUp();
    await new Promise(setImmediate);
    if (live && !why) await writeWhatIsOwed(live);
    await core.close();
    core.log("Stopped.");
    lock.release();
    sockets.releaseStoppers();
    stopped.resolve(why);
  }

  const attempt = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      core.log(messageOf(error));
    }
  };
  const every = (ms: number, work: () => void): void => void timers.push(setInterval(attempt, ms, work));

  if (unupgraded?.stoppers) {
    await stop();
    unupgraded.stoppers.releaseStoppers();
    return { core, stop, stopped: stopped.promise };
  }
  try {
    if (live) await options.prepare?.(live);
    await sockets.listen();
  } catch (error) {
    await stop();
    throw error;
  }
  core.log(`Started: version ${VERSION}, process ${process.pid}.`);

  // Each signature checks this for itself. Here the core makes way for one that works on what is there now.
  every(SECOND, () => {
    // A tray would start that core, and so bring back a directory that the owner has deleted.
    if (!(live?.ledger ?? lock).isInPlace()) void end({ forGood: !existsSync(paths.private), why: MADE_WAY });
    else if (existsSync(paths.restoring)) void end({ forGood: false, why: RESTORED });
  });
  if (live) {
    live.reconciler.start();
    live.moving.start();
    live.reserving.start();
    live.fleet.start();
    live.notices.start();
    live.discovery.start();
    every(HOUSEKEEPING_MS, () => live.discovery.follow());
    every(HOUSEKEEPING_MS, () => live.purchases.tidy());
    every(HOUSEKEEPING_MS, () => void live.content.catchUp());
    every(HOUSEKEEPING_MS, () => live.downloads.sweep());
    // A decision looks at the file for itself. This is so that an open tray hears of an edit.
    every(SECOND, () => live.tray.isOpen && live.policies.current());
    attempt(() => writePolicySchema(paths.configSchema));
  }
  if ("fault" in core) core.log(core.fault.message);
  if (!live && options.exitWhenIdle) {
    // Once the disk has room or the ledger is restored, it makes way for a core that works.
    const retry = coalesce(async () => {
      if (unupgraded) return performance.now() > unupgraded.retryAt ? end({ forGood: false }) : undefined;
      const again = await openCore(paths, lock, options);
      await again.close();
      if (!("fault" in again)) await end({ forGood: false });
    });
    every(2 * SECOND, () => retry().catch(() => {}));
  }
  if (options.exitWhenIdle) {
    let neededAt = performance.now();
    every(SECOND, () => {
      // Only a core that runs can see a theft, and an owner who has turned notices on expects to hear of one.
      if (sockets.connections > 0 || live?.notices.isOn) neededAt = performance.now();
      const isIdle = performance.now() - neededAt > IDLE_EXIT_MS && !(live && hasOpenBusiness(live));
      if (isIdle) void stop();
    });
  }
  return { core, stop, stopped: stopped.promise };
}
