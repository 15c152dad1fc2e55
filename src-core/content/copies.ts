import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Ledger } from "../ledger/ledger.ts";
import type { Receipt } from "../payment/receipt.ts";
import { downloadsIn } from "./downloads.ts";

/** SQLite's word for no limit. */
const ALL = -1;

/** The files in the downloads folder that hold a purchase's answer. Each call that was given one has its own, named after its receipt. */
export function copiesOf(ledger: Ledger, folder: string, receipt: Receipt): string[] {
  const history = receipt.paymentId === null ? [] : ledger.records.about(receipt.paymentId, ALL);
  const ids = new Set([receipt, ...history].flatMap((record) => (record.kind === "receipt" ? record.id : [])));
  const isCopy = (name: string): boolean => {
    const bare = name.replace(/^free-/, "");
    return [...bare.matchAll(/[.-]|$/g)].some(({ index }) => ids.has(bare.slice(0, index)));
  };
  return (existsSync(folder) ? downloadsIn(folder) : []).filter(isCopy).map((name) => join(folder, name));
}
