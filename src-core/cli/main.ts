import { Command, CommanderError } from "commander";
import { codeOf, UserError } from "../system/errors.ts";
import { VERSION } from "../system/version.ts";
import { EXIT, warn } from "./output.ts";

const program = new Command("purser")
  .description("Lets AI agents pay for HTTP 402 resources from your wallet, under your policy.")
  .version(VERSION)
  .exitOverride()
  .addHelpText(
    "after",
    "\nTo begin:\n  purser tray                    set everything up in the app, or\n  purser wallet create           make a wallet, and\n  purser connect claude-desktop  add Purser to a client",
  );

/** In the order of the help. Each adds the command of its name, and some add others too. */
const COMMANDS: Record<string, () => Promise<(program: Command) => void>> = {
  status: async () => (await import("./status.ts")).addStatus,
  receipts: async () => (await import("./receipts.ts")).addReceipts,
  find: async () => (await import("./find.ts")).addFind,
  fetch: async () => (await import("./fetch.ts")).addFetch,
  run: async () => (await import("./run.ts")).addRun,
  content: async () => (await import("./content.ts")).addContent,
  tray: async () => (await import("./tray.ts")).addTray,
  wallet: async () => (await import("./wallet.ts")).addWallet,
  passphrase: async () => (await import("./passphrase.ts")).addPassphrase,
  connect: async () => (await import("./connect.ts")).addConnect,
  policy: async () => (await import("./policy.ts")).addPolicy,
  mandate: async () => (await import("./mandate.ts")).addMandate,
  notify: async () => (await import("./notify.ts")).addNotify,
  verify: async () => (await import("./ledger.ts")).addLedger,
  serve: async () => (await import("./serve.ts")).addServe,
  import: async () => (await import("./import.ts")).addImport,
  fleet: async () => (await import("./fleet.ts")).addFleet,
  doctor: async () => (await import("./doctor.ts")).addDoctor,
};

async function main(args: string[]): Promise<void> {
  // Loading every command would take longer than running most of them.
  const named = Object.entries(COMMANDS).find(([name]) => name === args[0]);
  for (const add of await Promise.all(named ? [named[1]()] : Object.values(COMMANDS).map((load) => load())))
    add(program);
  await program.parseAsync(args, { from: "user" });
}

// A reader such as `head` that has had enough is no fault.
process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? 141 : EXIT.failed));

main(process.argv.slice(2)).catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
  else {
    const isUsersToFix = error instanceof UserError || (error instanceof Error && "syscall" in error);
    warn(isUsersToFix ? error.message : `Purser failed unexpectedly: ${error instanceof Error ? error.stack : error}`);
    process.exitCode = EXIT.failed;
  }
});
