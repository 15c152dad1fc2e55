import type { Asker } from "../../content/read-again.ts";
import type { ReceiptFilterView, ReceiptQuery, ReceiptsView, TotalView } from "../../ipc/views.ts";
import type { ReceiptFilter, Total } from "../../ledger/search.ts";
import { findNetwork } from "../../money/catalog.ts";
import { toUsd } from "../../money/usd.ts";
import { parseHostPattern } from "../../policy/hosts.ts";
import { UserError } from "../../system/errors.ts";
import { inert } from "../../system/inert.ts";
import { MAX_RECEIPTS_PER_PAGE } from "../../system/limits.ts";
import type { Reader } from "../reader.ts";
import { receiptView } from "./receipt-view.ts";

export function filterOf({ host, network, search, ...rest }: ReceiptFilterView): ReceiptFilter {
  const known = network === undefined ? undefined : findNetwork(network);
  if (network !== undefined && !known) throw new UserError("`network` is not one that Purser knows.");
  return { ...rest, host: host && (parseHostPattern(host)?.host ?? host), network: known?.id, search: search?.trim() };
}

export function filterFor(asker: Asker, query: ReceiptFilterView): ReceiptFilter {
  return { ...filterOf(query), ...(asker !== "owner" && { asker }) };
}

function sum(totals: Total[]): Omit<TotalView, "key" | "test"> {
  const add = (field: "spentMicroUsd" | "heldMicroUsd"): number =>
    toUsd(totals.reduce((all, total) => all + BigInt(total[field]), 0n));
  return {
    payments: totals.reduce((all, { payments }) => all + payments, 0),
    spentUsd: add("spentMicroUsd"),
    heldUsd: add("heldMicroUsd"),
  };
}

/** A page of receipts or, with `totalsBy`, what they add up to. */
export async function listReceipts(reader: Reader, query: ReceiptQuery, asker: Asker): Promise<ReceiptsView> {
  const limit = Math.max(1, Math.min(MAX_RECEIPTS_PER_PAGE, Math.floor(query.limit ?? 50)));
  const filter = filterFor(asker, query);
  if (query.totalsBy) {
    const groups = await reader.run("totals", filter, query.totalsBy);
    return {
      receipts: [],
      count: 0,
      nextCursor: null,
      totals: groups.slice(0, limit).map((group) => ({ key: inert(group.key), test: group.test, ...sum([group]) })),
      total: { real: sum(groups.filter(({ test }) => !test)), test: sum(groups.filter(({ test }) => test)) },
    };
  }
  const { entries, nextCursor } = await reader.run("page", filter, limit, query.cursor);
  return { receipts: entries.map((entry) => receiptView(entry, asker)), count: entries.length, nextCursor };
}
