import type { Address } from "../money/catalog.ts";
import { RESTORE_REVIEW_MS } from "../system/limits.ts";
import type { Ledger } from "./ledger.ts";
import { recognise, unseenAfter } from "./outflows.ts";
import type { Outflow } from "./record.ts";
import type { Recognised } from "./tallies.ts";

/** A restored ledger knows no payment made after its backup, so each of those shows as an outflow. */
export interface Restoration {
  /** When the file was saved, if it says. */
  savedTs: number | null;
  at: number;
  /** The backup's newest record. */
  seq: number;
  /** Outflows up to this record have been counted. */
  countedSeq: number;
  isResumed: boolean;
}

function lastRestoration({ settings }: Ledger): Restoration | null {
  return JSON.parse(settings.get("restored") ?? "null");
}

/** Whether a withdrawal came here in a backup. The order of the records says so, since either machine's clock may be wrong. */
export function isFromBackup(ledger: Ledger, withdrawalId: string): boolean {
  const restoration = lastRestoration(ledger);
  return restoration !== null && ledger.withdrawals.versionsOf(withdrawalId, restoration.seq).length > 0;
}

/** The last restore, until payments have resumed. */
export function unresumedRestoration(ledger: Ledger): Restoration | undefined {
  const restoration = lastRestoration(ledger);
  return restoration && !restoration.isResumed ? restoration : undefined;
}

/** The last restore, until payments have resumed and the chain has had time to show all that left. */
export function openRestoration(ledger: Ledger, now: number): Restoration | undefined {
  const restoration = lastRestoration(ledger);
  return restoration && (!restoration.isResumed || now - restoration.at < RESTORE_REVIEW_MS) ? restoration : undefined;
}

/**
 * Counts what has left since the backup as spent today, each outflow once, so that a restore refills no budget. It is for
 * when the owner says that the money was theirs, or goes on paying from the same wallet. A retired wallet pays for nothing,
 * so what left one is not the owner's spending.
 */
export function countSinceBackup(
  ledger: Ledger,
  { now, resumes, isRetired }: { now: number; resumes: boolean; isRetired(account: Address): boolean },
  worthOf: (outflow: Outflow) => Pick<Recognised, "test" | "microUsd">,
): void {
  const restoration = openRestoration(ledger, now);
  if (!restoration) return;
  const spentAfter = (seq: number): Outflow[] => unseenAfter(ledger, seq).filter(({ from }) => !isRetired(from));
  const worths = spentAfter(restoration.countedSeq).map(worthOf);
  const sums = [...Map.groupBy(worths, ({ test }) => test)].map(([test, ofBook]): Recognised => {
    const microUsd = ofBook.reduce((sum, one) => sum + BigInt(one.microUsd), 0n);
    return { test, microUsd: String(microUsd), day: ledger.today(), at: now };
  });
  ledger.transaction(() => {
    const next = { ...restoration, countedSeq: ledger.head.seq, isResumed: restoration.isResumed || resumes };
    ledger.settings.set("restored", JSON.stringify(next));
    if (!resumes) recognise(ledger, spentAfter(restoration.seq), restoration.seq);
    if (sums.length === 0) return;
    ledger.settings.set("recognised", JSON.stringify([...ledger.tallies.recognised, ...sums]));
    ledger.noteOwner("count_as_spent", `${worths.length} since the backup`);
  });
}
