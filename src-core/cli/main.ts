import { Command, CommanderError } from "commander";
import { codeOf, UserError } from "../system/errors.ts";
import { VERSION } from "../system/version.ts";
import { addConnect } from "./connect.ts";
import { addContent } from "./content.ts";
import { addDoctor } from "./doctor.ts";
import { addFetch } from "./fetch.ts";
import { addFind } from "./find.ts";
import { addFleet } from "./fleet.ts";
import { addImport } from "./import.ts";
import { addLedger } from "./ledger.ts";
import { addMandate } from "./mandate.ts";
import { addNotify } from "./notify.ts";
import { EXIT, warn } from "./output.ts";
import { addPassphrase } from "./passphrase.ts";
import { addPolicy } from "./policy.ts";
import { addReceipts } from "./receipts.ts";
import { addRun } from "./run.ts";
import { addServe } from "./serve.ts";
import { addStatus } from "./status.ts";
import { addTray } from "./tray.ts";
import { addWallet } from "./wallet.ts";

const program = new Command("purser")
  .description("Lets AI agents pay for HTTP 402 resources from your wallet, under your policy.")
  .version(VERSION)
  .exitOverride()
  .addHelpText(
    "after",
    "\nTo begin:\n  purser tray                    set everything up in the app, or\n  purser wallet create           make a wallet, and\n  purser connect claude-desktop  add Purser to a client",
  );

for (const add of [
  addStatus,
  addReceipts,
  addFind,
  addFetch,
  addRun,
  addContent,
  addTray,
  addWallet,
  addPassphrase,
  addConnect,
  addPolicy,
  addMandate,
  addNotify,
  addLedger,
  addServe,
  addImport,
  addFleet,
  addDoctor,
])
  add(program);

// A reader such as `head` that has had enough is no fault.
process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? 141 : EXIT.failed));

program.parseAsync(process.argv.slice(2), { from: "user" }).catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
  else {
    const isUsersToFix = error instanceof UserError || (error instanceof Error && "syscall" in error);
    warn(isUsersToFix ? error.message : `Purser failed unexpectedly: ${error instanceof Error ? error.stack : error}`);
    process.exitCode = EXIT.failed;
  }
});
