import { closeSync, createReadStream, openSync, statfsSync, statSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import Database from "better-sqlite3";
import { NoRoomError } from "../content/spool.ts";
import { ContentStore } from "../content/store.ts";
import type { Paths } from "../ipc/paths.ts";
import { explainLedgerError, LedgerError } from "../ledger/errors.ts";
import { copyFormat1, type Uncollected } from "../ledger/format-1.ts";
import { Ledger } from "../ledger/ledger.ts";
import { openChecked } from "../ledger/open.ts";
import { createSchema, formatOf } from "../ledger/schema.ts";
import { moveFile } from "../system/busy-file.ts";
import { systemClock } from "../system/clock.ts";
import { codeOf } from "../system/errors.ts";
import { syncFile, syncFolder } from "../system/files.ts";
import { removeFile } from "../system/remove.ts";

/** A format 2 ledger takes under half the room of its format 1 original, which stays until the copy is whole. */
const ROOM_NEEDED = 0.5;

const UNHARMED = "The ledger is unharmed.";

/** False too for a ledger that cannot be read, since opening it says why. */
export function needsUpgrade({ ledger }: Paths): boolean {
  try {
    const db = new Database(ledger, { fileMustExist: true });
    try {
      return formatOf(db) === 1;
    } finally {
      db.close();
    }
  } catch {
    return false;
  }
}

function diskFull(neededBytes: number): LedgerError {
  const needed = `${Math.ceil(neededBytes / 1024 ** 2)} MiB`;
  return new LedgerError(
    `The ledger cannot be brought up to date: the disk is full, and that takes about ${needed}. ${UNHARMED} Payments resume once there is room.`,
  );
}

/** Returns the old file's path if its bytes are now kept. One that is gone, unreadable or changed was lost to format 1 as well. */
async function keepUncollected(
  content: ContentStore,
  { payment, content: old }: Uncollected,
): Promise<string | undefined> {
  if (old.path === null) return undefined;
  const spool = content.spool(old.receiptId);
  removeFile(spool.path);
  // What could not be read shows in the hash.
  await spool.fill(createReadStream(old.path), () => {}).catch(() => {});
  if (!spool.place || spool.isUnwritten) throw new NoRoomError();
  if (spool.sha256 !== old.sha256) return undefined;
  if (spool.place === "file") await syncFile(spool.path);
  const head = { url: payment.target.url, status: old.status, headers: old.headers };
  content.keepAnswer(payment.id, old.receiptId, head, spool, true, old.at);
  return old.path;
}

/**
 * Brings a format 1 ledger up to date by writing a new file beside it, which takes its place in one rename. Until then
 * the old one is only read, so a kill or a full disk costs nothing but the time, and the next core begins again.
 */
export async function upgradeLedger(
  paths: Paths,
  onProgress: (done: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const next = `${paths.ledger}.next`;
  removeFile(next);
  const needed = statSync(paths.ledger).size * ROOM_NEEDED + 1024 ** 2;
  const { bavail, bsize } = statfsSync(paths.private);
  if (bavail * bsize < needed) throw diskFull(needed);

  const old = openChecked(paths);
  const moved: (string | undefined)[] = [];
  let db: Database.Database | undefined;
  try {
    closeSync(openSync(next, "w", 0o600));
    db = new Database(next);
    // A copy that fails is thrown away whole, so it needs no journal on disk.
    db.pragma("journal_mode = MEMORY");
    db.pragma("synchronous = OFF");
    db.pragma("cache_size = -100000");
    createSchema(db);
    const ledger = new Ledger(db, systemClock, { sync: async () => {}, soon: setImmediate });
    const content = new ContentStore(ledger, paths.content, systemClock, () => undefined);
    db.exec("BEGIN");
    const uncollected: Uncollected[] = [];
    for (const step of copyFormat1(old, ledger.sql, Date.now())) {
      if (step.uncollected) uncollected.push(step.uncollected);
      onProgress(step.done);
      await nextTurn();
      signal.throwIfAborted();
    }
    db.exec("COMMIT");
    for (const answer of uncollected) moved.push(await keepUncollected(content, answer));
    db.close();
    await syncFile(next);
    // Folds the old write-ahead log in and removes it, or SQLite would apply it to the new file.
    if (old.pragma("journal_mode = DELETE", { simple: true }) !== "delete")
      throw new LedgerError(`The ledger cannot be brought up to date while another program has it open. ${UNHARMED}`);
    old.close();
    moveFile(next, paths.ledger);
    await syncFolder(paths.private);
  } catch (error) {
    const isFull =
      error instanceof NoRoomError || /^(ENOSPC|EDQUOT|EFBIG|SQLITE_FULL|SQLITE_IOERR)/.test(codeOf(error) ?? "");
    throw isFull ? diskFull(needed) : explainLedgerError(error);
  } finally {
    db?.close();
    old.close();
    removeFile(next);
  }
  for (const path of moved) if (path) removeFile(path);
}
