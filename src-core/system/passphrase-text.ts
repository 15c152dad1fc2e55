import { UserError } from "./errors.ts";
import { PASSPHRASE_LENGTH } from "./limits.ts";

/** The same words are the same passphrase, whether they are typed on any keyboard or read from a file with its line end. */
export function tidyPassphrase(text: string): string {
  return text.normalize("NFKC").trim();
}

export function checkNewPassphrase(text: string): void {
  const { least, most } = PASSPHRASE_LENGTH;
  const tidy = tidyPassphrase(text);
  if (tidy.length < least || tidy.length > most)
    throw new UserError(`A passphrase has ${least} to ${most} characters. A few unrelated words make a good one.`);
  if (/\p{Cc}/u.test(tidy)) throw new UserError("A passphrase is one line, with no control characters.");
}
