import { pipeline } from "node:stream/promises";
import { type Command, InvalidArgumentError, Option } from "commander";
import { dollars } from "../ipc/display.ts";
import { exportReceipts } from "../ipc/export.ts";
import { CORE_GONE } from "../ipc/lines.ts";
import { placeOf } from "../ipc/outflow-words.ts";
import type {
  AuditEvent,
  ReceiptFilterView,
  ReceiptQuery,
  ReceiptsView,
  ReceiptView,
  TotalView,
} from "../ipc/views.ts";
import { onNetwork } from "../money/catalog.ts";
import { parseSpan } from "../policy/span.ts";
import { UserError } from "../system/errors.ts";
import { toJson } from "../system/inert.ts";
import { MAX_RECEIPTS_PER_PAGE } from "../system/limits.ts";
import { type JsonOption, print, progressLine, say, table, time } from "./output.ts";
import { withReading } from "./reading.ts";

interface Options
  extends JsonOption,
    Pick<ReceiptQuery, "host" | "agent" | "outcome" | "network" | "search" | "limit" | "cursor"> {
  since?: number;
  until?: number;
  by?: ReceiptQuery["totalsBy"];
  csv?: boolean;
  all?: boolean;
}

function parseTime(text: string): number {
  const span = parseSpan(text);
  const ts = span === undefined ? (/^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : Number.NaN) : Date.now() - span;
  if (Number.isNaN(ts)) throw new InvalidArgumentError("Give a span like 7d, or a date like 2027-01-31.");
  return ts;
}

function parseLimit(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_RECEIPTS_PER_PAGE) return Number(text);
  throw new InvalidArgumentError(`Give 1 to ${MAX_RECEIPTS_PER_PAGE}. For everything, use --csv or --all.`);
}

function rowOf({ ts, payment, approval, test, outcome, denyCode, agent, url, receiptId }: ReceiptView): string[] {
  const state = [payment?.state ?? approval?.state, payment && test && "(test)"].filter(Boolean).join(" ");
  return [
    time(ts),
    payment?.amountUsd ? dollars(payment.amountUsd) : "",
    denyCode ?? outcome,
    state,
    agent,
    url.length > 60 ? `${url.slice(0, 59)}…` : url,
    receiptId,
  ];
}

export function totalsTable(title: string, totals: TotalView[]): string[] {
  const rows = totals.map(({ key, test, payments, spentUsd, heldUsd }) => [
    key,
    String(payments),
    dollars(spentUsd),
    dollars(heldUsd),
    test ? "test" : "real",
  ]);
  return table([[title, "PAYMENTS", "SPENT", "HELD", "MONEY"], ...rows]);
}

function describe({ receipts, nextCursor, totals }: ReceiptsView<ReceiptView>): string[] {
  if (totals?.length) return totalsTable("", totals);
  if (receipts.length === 0) return [totals ? "No payments." : "No receipts."];
  return [
    ...table([["TIME", "AMOUNT", "OUTCOME", "STATE", "AGENT", "URL", "RECEIPT"], ...receipts.map(rowOf)]),
    ...(nextCursor ? [`More: --cursor ${nextCursor}`] : []),
  ];
}

function describeEvent(event: AuditEvent): string {
  switch (event.kind) {
    case "receipt":
      return rowOf(event.receipt).filter(Boolean).join("  ");
    case "payment":
      return `${time(event.ts)}  ${dollars(event.amountUsd)}  ${event.state}  ${event.host}  ${event.txHash ?? ""}`;
    case "grant": {
      const { amountUsd, state, agent, hosts } = event.grant;
      return `${time(event.ts)}  ${dollars(amountUsd)}  grant ${state}  ${agent}  ${hosts.join(", ")}`;
    }
    case "outflow":
      return `${time(event.ts)}  ${event.amount} ${event.symbol} ${onNetwork(event.network)} left ${placeOf([event])} without a receipt${event.to ? `, to ${event.to}` : ""}`;
    case "sign_in":
      return `${time(event.ts)}  ${event.agent} signed in to ${event.origin}`;
    case "owner":
      return `${time(event.ts)}  ${event.action}  ${event.detail ?? ""}`;
  }
}

function list({ since, until, limit, cursor, by, json, csv, all, ...matching }: Options): Promise<void> {
  const filter: ReceiptFilterView = { ...matching, sinceTs: since, untilTs: until };
  return withReading(async ({ call }) => {
    if (!csv && !all) {
      const query = { ...filter, limit: limit ?? (json ? undefined : 20), cursor, totalsBy: by };
      return print((await call("receipts", query)) as ReceiptsView<ReceiptView>, { json }, describe);
    }
    const progress = progressLine();
    const lines = exportReceipts(
      (next) => call("exportPage", { ...filter, format: csv ? "csv" : "json", cursor: next }),
      (done) => {
        if (!process.stdout.isTTY) progress.show(`${done.toLocaleString("en-US")} receipts`);
      },
    );
    await pipeline(lines, process.stdout, { end: false });
    progress.clear();
  });
}

function showEvents({ follow, json }: JsonOption & { follow?: boolean }): Promise<void> {
  const show = (event: AuditEvent): void =>
    json
      ? console.log(toJson(event))
      : say(describeEvent(event) + ("tray" in event ? `  by the tray on ${event.tray}` : ""));
  return withReading(
    async ({ call, closed }) => {
      if (follow) {
        await call("follow");
        await closed;
        throw new UserError(CORE_GONE);
      }
      const { receipts } = (await call("receipts", { limit: 20 })) as ReceiptsView<ReceiptView>;
      for (const receipt of receipts.reverse()) show({ kind: "receipt", ts: receipt.ts, receipt });
    },
    { event: show },
  );
}

export function addReceipts(program: Command): void {
  program
    .command("receipts")
    .description("list, total or export receipts")
    .option("--since <when>", "a span like 7d, or a date (UTC)", parseTime)
    .option("--until <when>", "the same, exclusive", parseTime)
    .option("--host <host>")
    .option("--agent <name>")
    .option("--outcome <outcome>", "like paid_delivered")
    .option("--network <network>")
    .option("--search <text>", "in the URL, reason, description or payee; or an id or a transaction")
    .option("--limit <count>", "receipts on a page", parseLimit)
    .option("--cursor <cursor>", "go on from an earlier page")
    .addOption(new Option("--by <group>", "totals instead of receipts").choices(["host", "day", "agent", "network"]))
    .addOption(new Option("--csv", "every match, as CSV").conflicts(["json", "all", "by", "limit", "cursor"]))
    .addOption(new Option("--all", "every match, as a JSON array").conflicts(["by", "limit", "cursor"]))
    .option("--json", "print JSON")
    .addHelpText("after", "\nExamples:\n  purser receipts --since 7d --by host\n  purser receipts --csv > receipts.csv")
    .action(list);

  program
    .command("events")
    .description("the latest receipts and, with --follow, each record as it is written")
    .option("-f, --follow", "keep printing until interrupted")
    .option("--json", "print a line of JSON for each")
    .action(showEvents);
}
