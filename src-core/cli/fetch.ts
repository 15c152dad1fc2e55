import type { Command } from "commander";
import { isEventStream } from "../content/events.ts";
import { isCeiling } from "../invoice/offer.ts";
import { dollars } from "../ipc/display.ts";
import { readNames } from "../ipc/names.ts";
import { comesWhole } from "../ipc/recipient.ts";
import type { FetchView, QuoteResultView } from "../ipc/views.ts";
import { type AgentConnection, openAgent, withAgent } from "../library/connection.ts";
import { SocketRecipient } from "../library/socket-recipient.ts";
import { codeOf, messageOf, UserError } from "../system/errors.ts";
import { toJson } from "../system/inert.ts";
import { callingRows } from "./calling-rows.ts";
import { destinationFor, toStdout, writeChunk, writeOut } from "./destination.ts";
import { EXIT, type Field, fieldTable, type JsonOption, print, progressLine, warn } from "./output.ts";
import { type RequestFlags, requestOf, withRequestFlags } from "./request-flags.ts";

interface Options extends RequestFlags, JsonOption {
  output?: string;
  intentId?: string;
  reason?: string;
  dryRun?: boolean;
  silent?: boolean;
}

function bar(bytes: number, total: number): string {
  const mebibytes = `${(bytes / 1024 / 1024).toFixed(1)} MiB`;
  return total > 0
    ? `[${"#".repeat(Math.floor((30 * bytes) / total)).padEnd(30)}] ${Math.floor((100 * bytes) / total)}%  ${mebibytes}`
    : mebibytes;
}

function exitCodeOf({ outcome, charged, denyCode }: FetchView): number {
  if (outcome === "paid_delivered" || outcome === "dry_run" || outcome === "free") return 0;
  if (charged !== "no") return EXIT.maybeCharged;
  if (outcome === "approval_pending" || outcome === "approval_queued") return EXIT.waiting;
  if (denyCode === "invalid_request" || denyCode === "intent_conflict") return EXIT.usage;
  return outcome === "fetch_error" && denyCode !== "private_target_blocked" ? EXIT.failed : EXIT.refused;
}

function explain({ next, merchantText }: Pick<FetchView, "next" | "merchantText">): string[] {
  return merchantText?.reason ? [next, `The merchant says: ${merchantText.reason}`] : [next];
}

function summary(result: FetchView): string {
  const { outcome, payment, next, merchantText, receiptId, replayed, charged, status, headers } = result;
  // The job's address may be all that was bought.
  if (status === 202)
    return [next, ...(headers?.location ? [`Location: ${headers.location}`] : []), `Receipt ${receiptId}`].join("\n");
  if (outcome === "paid_delivered" && !replayed && charged === "yes")
    return `Paid ${dollars(payment?.amountUsd ?? 0)}${(status ?? 0) >= 300 ? `, for HTTP ${status}` : ""}. Receipt ${receiptId}`;
  return explain({ next, merchantText }).join("\n");
}

async function fetchUrl(url: string, options: Options): Promise<void> {
  const { output, json, silent, intentId, reason, dryRun } = options;
  const request = await requestOf(url, options);
  const destination = destinationFor(output, json);
  const takesWhole = destination !== toStdout;
  const params = { ...request, ...readNames({ ...request, intentId }, request.headers), reason, dryRun, takesWhole };
  const recipient = new SocketRecipient();
  const progress = progressLine();
  const showsBar = !silent && !(destination === toStdout && process.stdout.isTTY);
  let [bytes, total, paying, isStream] = [0, 0, false, false];
  /** The core keeps the answer for the next run, unless it is a stream that its reader has had enough of. */
  const giveUp = (error: unknown): never => {
    if (isStream && codeOf(error) === "EPIPE") return process.exit(0);
    recipient.leave("timeout");
    const kept = paying ? " Run the same command again to get what was paid for; that will not pay again." : "";
    const cause = error instanceof UserError ? `: ${error.message}` : ` (${codeOf(error)}).`;
    warn(`The answer could not be written${cause}${kept}`);
    return process.exit(paying ? EXIT.maybeCharged : EXIT.failed);
  };
  process.stdout.prependListener("error", (error) => paying && giveUp(error));
  const connection: AgentConnection = await openAgent({}, "cli", {
    progress({ stage }) {
      paying ||= stage === "paying";
      if (stage === "approval" && !silent) warn("This needs the owner's approval in the Purser tray.");
    },
    head(head) {
      const { headers } = head;
      if (!takesWhole && !comesWhole(head)) {
        recipient.noteHeaders();
        isStream = isEventStream(headers);
      }
      total = Number(headers["content-length"]) || 0;
      paying ||= headers["purser-replayed"] !== undefined;
    },
    chunk(chunk) {
      bytes += chunk.length;
      recipient.bytes = bytes;
      if (showsBar) progress.show(bar(bytes, total));
      try {
        writeChunk(destination, chunk, connection.link);
      } catch (error) {
        giveUp(error);
      }
    },
  });
  try {
    const result = (await recipient.fetch(connection, params)) as FetchView;
    progress.clear();
    const code = exitCodeOf(result);
    // An error page is worth reading. Neither it nor "not modified" is worth an older file.
    const isWanted = !output || (code === 0 && result.status !== 304 && (result.status ?? 0) < 400);
    const isWhole = result.bodyBytes !== null && (isWanted || result.outcome === "paid_delivered");
    const fields = isWhole && isWanted ? await destination.finish().catch(giveUp) : {};
    if (json) await writeOut(`${toJson({ ...result, ...fields }, 2)}\n`).catch(giveUp);
    else if (code !== 0 || (!silent && result.outcome !== "free"))
      warn(`${bytes > 0 && destination === toStdout && process.stdout.isTTY ? "\n" : ""}${summary(result)}`);
    // The caller has it by now, whatever becomes of the core.
    if (isWhole) await recipient.received();
    process.exitCode = code;
  } catch (error) {
    warn(messageOf(error));
    process.exitCode = paying ? EXIT.maybeCharged : EXIT.failed;
  } finally {
    recipient.leave("timeout");
    await recipient.told;
    connection.link.socket.destroy();
  }
}

function describeHistory(history: NonNullable<QuoteResultView["merchantHistory"]>): string {
  if (history.firstTime) return "first time";
  return `${history.delivered} delivered, ${history.failed} failed${history.newPayee ? ", new payee" : ""}${history.higherPrice ? ", higher price" : ""}`;
}

function describeQuote(result: QuoteResultView): string[] {
  const { selectedQuote: quote, next, merchantHistory, merchantText, remainingBudgets, passedOver = [] } = result;
  if (!quote) return explain(result);
  const rows = fieldTable([
    ["Price", `${isCeiling(quote) ? "up to " : ""}${dollars(quote.amountUsd)} in ${quote.symbol} on ${quote.network}`],
    ["Network fee", quote.maxFeeUsd && `up to ${dollars(quote.maxFeeUsd)}, included in the price`],
    ["Payee", quote.payTo],
    ...(quote.splits ?? []).map<Field>(({ payTo }) => ["Also pays", payTo]),
    ["Merchant says", merchantText?.description],
    ...callingRows(merchantText),
    ["History", merchantHistory && describeHistory(merchantHistory)],
    ["Left today", remainingBudgets && dollars(remainingBudgets.dayRemainingUsd)],
    ...passedOver.map<Field>(({ index, detail }) => [`Offer ${index + 1}`, detail]),
  ]);
  return [...rows, "", next];
}

const HELP = `
Exit status:
  0  delivered, free, or a dry run
  1  failed, and nothing was charged
  2  the command was written wrongly, or its --intent-id names another request
  3  refused, and nothing was charged
  4  waiting for the owner; run it again
  5  not delivered, and charged or maybe charged; running it again soon does not pay twice

Examples:
  purser fetch https://api.example.com/report --max-usd 0.05 -o report.pdf
  purser fetch https://api.example.com/search -d '{"q":"tides"}'`;

export function addFetch(program: Command): void {
  withRequestFlags(program.command("fetch"))
    .description("fetch a URL, paying if it asks; the body goes to stdout")
    .option("-o, --output <file>", "write the body to a file")
    .option(
      "--intent-id <id>",
      "your name for this purchase; it is never paid twice, and repeating it gives the kept answer",
    )
    .option("--reason <text>", "shown to the owner")
    .option("--dry-run", "give the verdict, and pay nothing")
    .option("-s, --silent", "no progress and no summary")
    .option("--json", "print the result and the body as JSON")
    .addHelpText("after", HELP)
    .action(fetchUrl);

  withRequestFlags(program.command("quote"))
    .description("a URL's price, and whether it would be paid")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      "\nExits with 3 if the payment would be refused, and with 1 if the request failed.\n\nExample:\n  purser quote https://api.example.com/report",
    )
    .action(async (url: string, options: RequestFlags & JsonOption) => {
      const request = await requestOf(url, options);
      const result = await withAgent({}, "cli", (call) => call("quote", request));
      print(result, options, describeQuote);
      if (result.decision.decision === "would_deny")
        process.exitCode = result.decision.outcome === "fetch_error" ? EXIT.failed : EXIT.refused;
    });
}
