import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ImportReport } from "../ipc/owner-methods.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { importChoiceKey } from "../ledger/settings.ts";
import { findNetwork } from "../money/catalog.ts";
import { toUsd } from "../money/usd.ts";
import type { PolicyStore } from "../owner/policy-store.ts";
import type { Clock } from "../system/clock.ts";
import { UserError } from "../system/errors.ts";
import { valueAt } from "../system/json-text.ts";
import { BASE, Booking } from "./payfetch-booking.ts";
import { monthFiles, type PayfetchLine, readMonth, readState } from "./payfetch-files.ts";
import { policyEditsOf, thirdPartiesOf } from "./payfetch-policy.ts";

/** Records in one transaction. Payments go on between them. */
const BATCH = 200;
const MAX_PROBLEMS = 50;

function importPolicy(
  policies: PolicyStore,
  dir: string,
  paidOnBase: boolean,
  problem: (message: string) => void,
): string[] | undefined {
  const source = join(dir, "config.json");
  const edits = source === policies.path ? [] : policyEditsOf(source, problem);
  if (!edits) return undefined;
  const { text, parsed } = policies.current().file;
  if ("policy" in parsed && paidOnBase && !parsed.policy.networks.has(BASE.network)) {
    const listed =
      valueAt(text, ["networks"]) === undefined
        ? [findNetwork("base-sepolia")?.id as string, BASE.network]
        : [BASE.network];
    edits.push(...listed.map((id) => ({ path: ["networks", id], value: {} })));
  }
  if (edits.length > 0) policies.propose(edits);
  const now = policies.current().file.parsed;
  return "policy" in now ? thirdPartiesOf(now.policy) : [];
}

/** Brings in payfetch's receipts, spending, holds and blocked hosts, and proposes its policy. */
export async function importPayfetch(
  { ledger, clock, policies }: { ledger: Ledger; clock: Clock; policies: PolicyStore },
  dir: string,
  onProgress: (done: number) => void,
): Promise<ImportReport> {
  const months = monthFiles(dir);
  const state = readState(dir);
  if (months.length === 0 && !state && !existsSync(join(dir, "config.json")))
    throw new UserError(`${dir} is not a payfetch data directory: it has no ledger, state.json or config.json.`);
  const [problems, integrity]: [string[], string[]] = [[], []];
  const problem = (message: string): void => void (problems.length < MAX_PROBLEMS && problems.push(message));
  if (!state)
    problem("state.json is missing or unreadable, so holds from interrupted payments could not be brought in.");

  const booking = new Booking(ledger, state);
  const batch: PayfetchLine[] = [];
  const flush = (): void => {
    ledger.transaction(() => {
      for (const line of batch.splice(0)) booking.add(line);
    });
    onProgress(booking.receipts + booking.alreadyThere);
  };
  for (const month of months) {
    for await (const line of readMonth(dir, month, { problem, integrity: (message) => integrity.push(message) })) {
      if (batch.push(line) < BATCH) continue;
      flush();
      await new Promise(setImmediate);
    }
  }
  flush();

  const autoDenied: string[] = [];
  ledger.transaction(() => {
    booking.finish();
    for (const [host, until] of booking.denied) {
      // A host that the owner has cleared since is not blocked again by a second import.
      if (until <= clock.now() || ledger.settings.get(`cleared ${host}`)) continue;
      ledger.settings.set(`imported-deny ${host}`, String(until));
      autoDenied.push(host);
    }
  });
  const thirdParties = importPolicy(policies, dir, booking.paidOnBase, problem);
  ledger.transaction(() => {
    if (thirdParties) ledger.settings.set(importChoiceKey(dir), "imported");
    if (booking.receipts > 0) ledger.noteOwner("import", `${booking.receipts} receipts from payfetch`);
  });
  await ledger.durable();
  if (state?.approvals.length)
    problem(
      `${state.approvals.length} of payfetch's queued approvals were left behind. The agent's next call asks in the tray.`,
    );
  const { receipts, alreadyThere } = booking;
  return {
    receipts,
    alreadyThere,
    spentUsd: toUsd(booking.spent),
    heldUsd: toUsd(booking.held),
    autoDenied,
    integrity,
    problems,
    complete: thirdParties !== undefined,
    thirdParties: thirdParties ?? [],
  };
}
