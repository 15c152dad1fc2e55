import type { CheckedBalance } from "../history.ts";
import type { ChainView } from "../observer.ts";
import type { Mark } from "./detail.ts";

/** How far one token account's history has been judged. */
export interface Position extends Mark {
  /** The slot at which the history after the mark first failed to explain the balance. */
  doubtedAt?: number;
}

export interface Cursor {
  /** By mint. */
  positions: Record<string, Position>;
  unread: ChainView["unread"];
}

export function readCursor(text: string | undefined): Cursor {
  return text === undefined ? { positions: {}, unread: null } : JSON.parse(text);
}

export function checkedBalance(text: string, token: string): CheckedBalance | undefined {
  const position = readCursor(text).positions[token];
  return position && { block: position.slot, amountAtomic: position.balance };
}

/** After every position, so that each token's next comparison of balances takes in a payment that is noted there. */
export function nextBlock(text: string): number {
  return Math.max(-1, ...Object.values(readCursor(text).positions).map(({ slot }) => slot)) + 1;
}
