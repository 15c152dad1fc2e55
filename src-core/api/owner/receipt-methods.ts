import * as z from "zod";
import { readAgain } from "../../content/read-again.ts";
import { exportReceipts } from "../../ipc/export.ts";
import { DIMENSIONS, RECEIPT_STATUSES, type ReceiptMethods } from "../../ipc/receipt-methods.ts";
import type { ReceiptFilter } from "../../ledger/search.ts";
import { parseHostPattern } from "../../policy/hosts.ts";
import { UserError } from "../../system/errors.ts";
import { replaceFileFrom } from "../../system/files.ts";
import { MAX_CHART_DAYS, MAX_RECEIPTS_PER_PAGE, MAX_SERVICE_LENGTH, MAX_SPENDING_GROUPS } from "../../system/limits.ts";
import { exportQuery, filterArguments, receiptQuery } from "../agent/arguments.ts";
import type { Core } from "../core.ts";
import { grantView } from "../views/grant-view.ts";
import { keptContent } from "../views/kept-content.ts";
import { filterOf } from "../views/list-receipts.ts";
import { listedReceipt } from "../views/receipt-view.ts";
import { summaryView } from "../views/summary-view.ts";
import { timelineOf } from "../views/timeline.ts";
import { dismissSetback } from "./setbacks.ts";
import { text } from "./shared-methods.ts";

const browseFilter = z.strictObject({
  ...filterArguments,
  status: z.enum(RECEIPT_STATUSES).optional(),
  agentPart: filterArguments.agent,
  hostPart: filterArguments.host,
  service: z.string().max(MAX_SERVICE_LENGTH).optional(),
});
const pageParams = browseFilter.extend({
  cursor: receiptQuery.shape.cursor,
  limit: z.int().min(1).max(MAX_RECEIPTS_PER_PAGE).default(MAX_RECEIPTS_PER_PAGE),
});
const summaryParams = z.strictObject({
  filter: browseFilter,
  midnights: z.array(z.int()).max(MAX_CHART_DAYS + 1),
  by: z.array(z.enum(DIMENSIONS)).max(2).default([]),
  top: z.int().min(1).max(MAX_SPENDING_GROUPS).default(MAX_SPENDING_GROUPS),
  before: z.strictObject({ sinceTs: z.int(), untilTs: z.int() }).optional(),
});
const exportParams = z.strictObject({ path: z.string(), format: exportQuery.shape.format, filter: browseFilter });
const setbackParams = z.strictObject({
  kind: z.enum(["cap", "not_delivered"]),
  agent: z.string(),
  host: z.string(),
  ts: z.int(),
});

function ledgerFilter({ hostPart, ...rest }: z.infer<typeof browseFilter>): ReceiptFilter {
  // People paste whole addresses.
  const host = hostPart?.includes("/") ? (parseHostPattern(hostPart)?.host ?? hostPart) : hostPart;
  return { ...filterOf(rest), hostPart: host };
}

export function receiptMethods(core: Core, onExported: (done: number) => void): ReceiptMethods {
  const { reader, ledger, content, controls } = core;
  return {
    async receipts(params) {
      const { cursor, limit, ...filter } = pageParams.parse(params);
      const { entries, nextCursor } = await reader.run("page", ledgerFilter(filter), limit, cursor);
      return { receipts: entries.map(listedReceipt), count: entries.length, nextCursor };
    },
    async receiptSummary(params) {
      const { filter, midnights, by, top, before } = summaryParams.parse(params);
      const [sums, earlier] = await Promise.all([
        reader.run("sums", ledgerFilter(filter), midnights, by),
        before ? reader.run("sums", ledgerFilter({ ...filter, ...before }), [], by) : [],
      ]);
      return summaryView(sums, earlier, { edges: midnights.length, by, top });
    },
    async receipt(params) {
      const detail = await reader.run("detail", text(params, "id"));
      if (!detail) return null;
      const grant = ledger.grants.get(detail.payment?.grantId ?? "");
      return {
        receipt: listedReceipt(detail),
        timeline: timelineOf(detail.history),
        grant: grant ? grantView(ledger, grant, "owner") : null,
      };
    },
    async exportReceipts(params) {
      const { path, format, filter } = exportParams.parse(params);
      let written = 0;
      const lines = exportReceipts(
        (cursor) => reader.run("exportPage", format, ledgerFilter(filter), "dashboard", cursor),
        (done) => {
          written = done;
          onExported(done);
        },
      );
      await replaceFileFrom(path, lines);
      return written;
    },
    keptContent: (params) => keptContent(core, text(params, "id")),
    async saveAnswer(params) {
      const answer = readAgain(ledger, content, text(params, "id"), "owner");
      if ("error" in answer) throw new UserError("This answer is no longer kept.");
      await replaceFileFrom(text(params, "path"), answer.body.read());
    },
    deleteContent: (params) => controls.deleteContent(text(params, "id")),
    dismissSetback: (params) => dismissSetback(core, setbackParams.parse(params)),
    blockHost: (params) => controls.block(text(params, "host")),
  };
}
