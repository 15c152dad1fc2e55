import type { Command } from "commander";
import { UserError } from "../system/errors.ts";
import { readNamedFile } from "../system/read-text.ts";
import { askSecret } from "./ask-secret.ts";

/** A reserve's phrase at a terminal. It is never an argument or a variable, since other programs can read those. */

export interface PhraseOption {
  phraseFile?: string;
}

/** The terminal's second screen, which has no scrollback. */
const SCREEN = { enter: "\x1b[?1049h\x1b[H", leave: "\x1b[2J\x1b[?1049l" };

export function withPhraseOption(command: Command, about = "read the reserve's phrase from this file"): Command {
  return command.option("--phrase-file <file>", about);
}

export function requireTerminal(): void {
  if (!process.stdin.isTTY || !process.stderr.isTTY)
    throw new UserError(
      "A reserve's phrase is shown and typed only at a terminal, and this is not one. A script gives --phrase-file.",
    );
}

export async function askPhrase({ phraseFile }: PhraseOption, question: string): Promise<string> {
  if (phraseFile !== undefined) return readNamedFile(phraseFile, "The phrase's file");
  requireTerminal();
  return askSecret(question);
}

/** Resolves once the owner has written it down, and it has left the screen. */
export async function showPhrase(phrase: string): Promise<void> {
  const leave = (): void => void process.stderr.write(SCREEN.leave);
  const words = phrase.split(" ").map((word, index) => `  ${String(index + 1).padStart(2)}. ${word}`);
  const lines = [
    "Write these words on paper. They are the only key to the reserve, and Purser keeps no copy.",
    "Put them in no file, photo or password manager on this machine.",
  ];
  process.once("exit", leave);
  process.stderr.write(`${SCREEN.enter}${[...lines, "", ...words, "", ""].join("\n")}`);
  await askSecret("Press Enter once they are written down");
  process.off("exit", leave);
  leave();
}
