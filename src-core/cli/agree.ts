import type { Command } from "commander";
import type { OwnerCall } from "./core-link.ts";
import { confirm, EXIT, type JsonOption, say, warn } from "./output.ts";
import { askPassphrase, withPassphraseOption } from "./passphrase.ts";
import { type RelayerOption, withRelayerOption } from "./relayers.ts";

export interface OwnerOptions extends JsonOption, RelayerOption {
  yes?: boolean;
}

/** Shows what would happen, and asks whether to go on. */
export async function goOn(options: OwnerOptions, lines: string[], question: string, ifNot: string): Promise<boolean> {
  // With --json, standard output has only the result.
  for (const line of lines) (options.json ? warn : say)(line);
  if (options.yes || (await confirm(question))) return true;
  warn(ifNot);
  process.exitCode = EXIT.failed;
  return false;
}

/** The same for what needs the passphrase, which it returns. Undefined if the owner says no. */
export async function agree(
  call: OwnerCall,
  options: OwnerOptions,
  lines: string[],
  question: string,
): Promise<string | undefined> {
  const ifNot = options.givenPassphrase === undefined ? "Nothing was changed." : "Nothing else was changed.";
  if (!(await goOn(options, lines, question, ifNot))) return undefined;
  return options.givenPassphrase ?? askPassphrase(call, options);
}

export function withOwnerOptions(command: Command, description: string): Command {
  return withPassphraseOption(command.description(`for the owner alone: ${description}`)).option(
    "-y, --yes",
    "do not ask whether to go on; the passphrase is still needed",
  );
}

/** Adds a command that moves money, or signs for that. */
export function addMoving(parent: Command, name: string, description: string): Command {
  return withRelayerOption(withOwnerOptions(parent.command(name), description)).option("--json", "print JSON");
}
