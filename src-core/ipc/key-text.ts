import { codeOf, UserError } from "../system/errors.ts";
import { isReadableByOthers } from "../system/platform.ts";
import { readText } from "../system/read-text.ts";

const CURVE_ORDER = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n;

/** A private key as people paste it. No message ever repeats the text. */
export function readKeyText(text: string, where: string): `0x${string}` {
  const digits = /^(?:0x)?([0-9a-f]{64})$/i.exec(text.trim())?.[1];
  const value = BigInt(`0x${digits ?? 0}`);
  if (digits && value > 0n && value < CURVE_ORDER) return `0x${digits.toLowerCase()}`;
  const hint =
    text.trim().split(/\s+/).length >= 12 ? " A recovery phrase will not do; export the account's private key." : "";
  throw new UserError(`${where} does not hold a private key: 64 hex digits, with or without 0x, as plain text.${hint}`);
}

export function readKeyFile(path: string): `0x${string}` {
  try {
    if (isReadableByOthers(path))
      throw new UserError(`The key file ${path} is open to other users. Run: chmod 600 ${path}`);
    return readKeyText(readText(path), `The key file ${path}`);
  } catch (error) {
    if (error instanceof UserError) throw error;
    // A key pasted in place of the path must not end up in a log.
    const name = /[0-9a-f]{64}/i.test(path) ? "(a key was given in place of a path)" : path;
    // A container's secret keeps the owner that it has on the host.
    const uid = codeOf(error) === "EACCES" ? process.getuid?.() : undefined;
    const hint = uid === undefined ? "" : ` It has to belong to user ${uid}, who runs Purser.`;
    throw new UserError(`The key file ${name} cannot be read (${codeOf(error)}).${hint}`);
  }
}
