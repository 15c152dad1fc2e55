import { existsSync, readFileSync } from "node:fs";
import { EMPTY_HEAD, type Head } from "./record.ts";

/** The newest record's number and hash, kept outside the database, where a cut tail or a swapped file cannot take it along. */

export function formatAnchor({ seq, hash }: Head): string {
  return `${seq} ${hash}\n`;
}

/** Undefined if there has never been a ledger here. */
export function readAnchor(path: string): Head | undefined {
  if (!existsSync(path)) return undefined;
  const [, seq, hash] = /^(\d+) ([0-9a-f]{64})$/m.exec(readFileSync(path, "utf8")) ?? [];
  return seq && hash ? { seq: Number(seq), hash } : EMPTY_HEAD;
}
