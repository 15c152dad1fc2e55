import { createReadStream, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { backUp } from "../../ledger/backup.ts";
import { type CopyFacts, inspectCopy } from "../../ledger/restored-copy.ts";
import { serveJobs } from "../../system/thread-pool.ts";
import { decryptFile, encryptFile } from "./age-file.ts";
import type { Contents } from "./contents.ts";

interface Job {
  path: string;
  /** Where the ledger's copy lies while it is not encrypted. */
  copy: string;
}

export interface RecoveryJobs {
  save(job: Job & { ledger: string; passphrase: string; contents: Omit<Contents, "ledgerBytes"> }): Promise<void>;
  /** With no passphrase, the file is a plain backup. */
  open(job: Job & { passphrase?: string }): Promise<CopyFacts & { contents?: Contents }>;
}

export default serveJobs<RecoveryJobs>(() => ({
  async save({ path, copy, ledger, passphrase, contents }) {
    backUp(ledger, copy);
    await encryptFile(path, passphrase, contents, copy);
  },
  async open({ path, copy, passphrase }) {
    let contents: Contents | undefined;
    if (passphrase === undefined) await writeFile(copy, createReadStream(path), { mode: 0o600 });
    else contents = await decryptFile(path, passphrase, copy);
    return { ...inspectCopy(copy, statSync(copy).size), contents };
  },
}));
