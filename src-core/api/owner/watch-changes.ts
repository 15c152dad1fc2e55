import type { LedgerRecord } from "../../ledger/record.ts";
import { MINUTE } from "../../system/limits.ts";
import type { Core } from "../core.ts";

/** A burst of payments is one change to a tray. A request for approval does not wait for it. */
const BURST_MS = 250;

/** Tells of each change to what a tray shows, until `closed`. */
export function watchChanges(core: Core, closed: Promise<void>, onChange: () => void): void {
  let timer: NodeJS.Timeout | undefined;
  const now = (): void => {
    clearTimeout(timer);
    timer = undefined;
    onChange();
  };
  const soon = (): void => {
    timer ??= setTimeout(now, BURST_MS);
  };
  const onRecord = (record: LedgerRecord): void => {
    const concernsOwner =
      record.kind === "owner" ||
      record.kind === "grant" ||
      (record.kind === "payment" && ["waiting", "approved", "denied", "expired"].includes(record.state));
    (concernsOwner ? now : soon)();
  };
  // The budget's day ends, and a cap has room again, with no record to say so.
  const minutes = setInterval(soon, MINUTE);
  core.ledger.on("record", onRecord);
  core.changes.on("change", soon);
  void closed.then(() => {
    clearTimeout(timer);
    clearInterval(minutes);
    core.ledger.off("record", onRecord);
    core.changes.off("change", soon);
  });
}
