import type { Command } from "commander";
import { walletOf } from "../ipc/environment.ts";
import { UserError } from "../system/errors.ts";
import { checkNewPassphrase, tidyPassphrase } from "../system/passphrase-text.ts";
import { readNamedFile } from "../system/read-text.ts";
import { askSecret } from "./ask-secret.ts";
import { type OwnerCall, withOwner } from "./core-link.ts";
import { say } from "./output.ts";

/** There is no variable for it, since agents inherit those. */
export interface PassphraseOption {
  passphraseFile?: string;
}

export function withPassphraseOption(command: Command, about = "read the owner's passphrase from this file"): Command {
  return command.option("--passphrase-file <file>", about);
}

/** From the file, or else typed. It is empty where there is nobody to ask. */
export async function readPassphrase({ passphraseFile }: PassphraseOption, question: string): Promise<string> {
  if (passphraseFile === undefined) return process.stdin.isTTY ? askSecret(question) : "";
  const text = readNamedFile(passphraseFile, "The passphrase's file");
  if (tidyPassphrase(text) === "") throw new UserError("The passphrase's file is empty.");
  return text;
}

/** Where none is set nothing is asked, and the core's refusal says why. */
export async function askPassphrase(call: OwnerCall, options: PassphraseOption, hint = ""): Promise<string> {
  return (await call("state")).hasPassphrase ? readPassphrase(options, `The owner's passphrase${hint}`) : "";
}

export async function askNewPassphrase(file: string | undefined): Promise<string> {
  if (file === undefined && !process.stdin.isTTY)
    throw new UserError("A passphrase is typed at a terminal, and this is not one. Nothing was changed.");
  const text = await readPassphrase({ passphraseFile: file }, "Choose a passphrase, and keep it from your agents");
  checkNewPassphrase(text);
  if (file === undefined && tidyPassphrase(await askSecret("Type it again")) !== tidyPassphrase(text))
    throw new UserError("The two passphrases differ. Nothing was changed.");
  return text;
}

function set(options: PassphraseOption & { newPassphraseFile?: string }): Promise<void> {
  return withOwner(async (call) => {
    const { passphraseFile, newPassphraseFile } = options;
    const { hasPassphrase } = await call("state");
    const current = hasPassphrase ? await readPassphrase(options, "The present passphrase") : "";
    // With one file for both, a provisioning script can be run twice.
    const passphrase = await askNewPassphrase(newPassphraseFile ?? passphraseFile);
    await call("setPassphrase", { passphrase, current, wallet: walletOf(process.env) });
    const isChanged = hasPassphrase && tidyPassphrase(passphrase) !== tidyPassphrase(current);
    say(isChanged ? "The passphrase is changed." : "The passphrase is set.");
  });
}

export function addPassphrase(program: Command): void {
  withPassphraseOption(
    program
      .command("passphrase")
      .description("for the owner alone: the passphrase that loosening at a terminal needs")
      .command("set")
      .description("set the first one, or change it"),
    "read the passphrase from this file: the first, or the present one",
  )
    .option("--new-passphrase-file <file>", "read the one that replaces it from this file")
    .action(set);
}
