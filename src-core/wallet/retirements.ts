import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { parseLine } from "../ipc/lines.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Address } from "../money/catalog.ts";
import { UserError } from "../system/errors.ts";
import { replaceFile, syncFile, syncFolder } from "../system/files.ts";
import { removeFile } from "../system/remove.ts";
import { makeKeyFolder } from "./retired-keys.ts";

/** Each replacement is also noted in a file, so that restoring an older ledger cannot make a leaked key pay again. */

const address = z.string().regex(/^0x[0-9a-f]{40}$/);
const place = z.enum(["keychain", "file"]);
const retirement = z.object({ retired: address, successor: address, keptIn: place, successorIn: place });
const note = retirement.extend({ ledgerId: z.string(), seq: z.number() });

type Retirement = z.infer<typeof retirement>;

function enter(ledger: Ledger, { successorIn, ...replacement }: Retirement): void {
  ledger.transaction(() => {
    ledger.noteReplacement({ ...replacement, emptiedAt: null });
    ledger.settings.set("ownWallet", replacement.successor);
    if (successorIn === "keychain") ledger.settings.set("keychainWallet", replacement.successor);
    else ledger.settings.remove("keychainWallet");
  });
}

function noteFile(folder: string, retired: Address): string {
  return join(folder, `${retired}.json`);
}

/** Both keys must be safe by now. `onEntered` runs with no wait after the ledger has changed. */
export async function retire(ledger: Ledger, folder: string, what: Retirement, onEntered: () => void): Promise<void> {
  const path = noteFile(folder, what.retired);
  const [ledgerId, seq] = [ledger.settings.get("ledgerId"), ledger.withdrawals.replacements().length];
  try {
    await makeKeyFolder(folder);
    replaceFile(path, JSON.stringify({ ...what, ledgerId, seq }));
    await syncFile(path);
    await syncFolder(folder);
    ledger.transaction(() => {
      enter(ledger, what);
      // The alarm was about the key that is now retired. It stays while a reserve can still pay that key.
      const isPaid = ledger.reserves.all().some(({ wallet, state }) => wallet === what.retired && state !== "emptied");
      if (!isPaid) ledger.markOutflowsSeen();
    });
  } catch (error) {
    // The owner is told that it failed, so no later core may finish it.
    removeFile(path);
    throw error;
  }
  onEntered();
}

/** Enters the replacements that the ledger lacks. Call it before the wallet is used. */
export function recoverRetirements(ledger: Ledger, folder: string): void {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^0x[0-9a-f]{40}\.json$/.test(name)) : [];
  const missing = names
    .filter((name) => !ledger.withdrawals.replacementOf(name.replace(".json", "")))
    .map((name) => {
      const path = join(folder, name);
      const { data } = note.safeParse(parseLine(readFileSync(path, "utf8")));
      if (!data) throw new UserError(`${path} is damaged. It says that a key is retired. Restore it, or move it away.`);
      return data;
    })
    .filter(({ ledgerId }) => ledgerId === ledger.settings.get("ledgerId"));
  for (const one of missing.sort((a, b) => a.seq - b.seq)) enter(ledger, retirement.parse(one));
}
