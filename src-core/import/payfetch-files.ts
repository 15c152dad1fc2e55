import { createHmac, hash } from "node:crypto";
import { createReadStream, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as z from "zod";
import { parseLine } from "../ipc/lines.ts";
import { readText } from "../system/files.ts";
import { MAX_USD } from "../system/limits.ts";

/** payfetch's files as it writes them. They are only read. */

const usd = z.number().min(0).max(MAX_USD);
const time = z.number().min(0).max(8e15);
const text = z.string().nullish();

const receipt = z.object({
  schema: z.literal("p3f.receipt.v1"),
  receiptId: z.string().min(1).max(100),
  ts: time,
  url: z.string(),
  method: z.string(),
  host: z.string(),
  outcome: z.string(),
  denyCode: text,
  test: z.boolean().default(false),
  verdictPath: z.array(z.string()).default([]),
  notes: z.array(z.string()).default([]),
  quote: z
    .object({
      network: z.string(),
      asset: z.string(),
      payTo: z.string(),
      amountAtomic: z.string().regex(/^\d{1,15}$/),
      amountUsd: usd,
      maxTimeoutSeconds: z.number().nullish(),
      x402Version: z.number().nullish(),
      rawAccepts: z.record(z.string(), z.unknown()).nullish(),
    })
    .nullish(),
  payment: z
    .object({
      payerAddress: z.string(),
      nonce: z.string().regex(/^0x[0-9a-f]{64}$/i),
      validBeforeTs: time,
      settledAmountUsd: usd.nullish(),
      txRef: text,
      settlementConfirmed: z.boolean().nullish(),
    })
    .nullish(),
  budgets: z
    .object({ dayRemainingUsd: z.number(), hostRemainingUsd: z.number(), totalRemainingUsd: z.number().nullable() })
    .nullish(),
  http: z
    .object({
      status: z.number().nullable(),
      contentType: text,
      bodyBytes: z.number().nullish(),
      bodySha256: text,
      totalMs: z.number().nullish(),
    })
    .nullish(),
});

const adjust = z.object({
  schema: z.literal("p3f.adjust.v1"),
  receiptId: z.string(),
  ts: time,
  kind: z.string(),
  detail: z.object({
    host: z.string().optional(),
    amountUsd: usd.optional(),
    validBeforeTs: time.nullish(),
    deniedUntilTs: time.nullish(),
  }),
});

const state = z.object({
  counters: z.record(z.string(), z.number()).default({}),
  holds: z.array(z.object({ holdId: z.string(), amountUsd: usd, host: z.string(), createdTs: time })).default([]),
  autoDeny: z.record(z.string(), z.object({ deniedUntilTs: time.nullish() })).default({}),
  approvals: z.array(z.unknown()).default([]),
});

const line = z.discriminatedUnion("schema", [receipt, adjust]);
const seal = z.object({ seq: z.number(), sha256: z.string(), mac: z.string() });

export type PayfetchReceipt = z.infer<typeof receipt>;
export type PayfetchLine = z.infer<typeof line>;
export type PayfetchState = z.infer<typeof state>;

export interface Findings {
  problem(message: string): void;
  integrity(message: string): void;
}

export function readState(dir: string): PayfetchState | undefined {
  const path = join(dir, "state.json");
  return existsSync(path) ? state.safeParse(parseLine(readText(path))).data : undefined;
}

export function monthFiles(dir: string): string[] {
  const folder = join(dir, "ledger");
  return existsSync(folder)
    ? readdirSync(folder)
        .filter((name) => /^\d{4}-\d\d\.jsonl$/.test(name))
        .sort()
    : [];
}

async function* linesOf(path: string): AsyncGenerator<string> {
  if (!existsSync(path)) return;
  for await (const content of createInterface({ input: createReadStream(path), crlfDelay: Infinity }))
    if (content.trim() !== "") yield content;
}

/** One month's records, checked against its sidecar as they go by. A line that cannot be read is reported and passed over. */
export async function* readMonth(dir: string, name: string, findings: Findings): AsyncGenerator<PayfetchLine> {
  const path = join(dir, "ledger", name);
  const keyFile = join(dir, "integrity.key");
  const key = existsSync(keyFile) ? Buffer.from(readText(keyFile).trim(), "hex") : undefined;
  const macOf = (message: string): string =>
    createHmac("sha256", key ?? "")
      .update(message)
      .digest("hex");
  const seals = linesOf(`${path}.integrity`);
  const hasSeals = existsSync(`${path}.integrity`);
  let previous = macOf(`p3f-integrity-genesis:${name.slice(0, 7)}`);
  let [number, firstBroken] = [0, 0];
  for await (const content of linesOf(path)) {
    number++;
    const sealed = seal.safeParse(parseLine((await seals.next()).value ?? "")).data;
    const intact =
      sealed?.sha256 === hash("sha256", content) && (!key || sealed.mac === macOf(`${previous}:${sealed.sha256}`));
    if (!intact) firstBroken ||= number;
    previous = sealed?.mac ?? "";
    const record = line.safeParse(parseLine(content.trim())).data;
    if (record) yield record;
    else findings.problem(`${name} line ${number} is torn or unreadable, and was passed over.`);
  }
  if (!(await seals.next()).done) firstBroken ||= number + 1;
  await seals.return(undefined);
  if (!hasSeals) findings.integrity(`${name}: there is no integrity file, so nothing was checked.`);
  else if (firstBroken)
    findings.problem(`${name} differs from its integrity file at line ${firstBroken}. It was imported as it stands.`);
  else
    findings.integrity(
      `${name}: ${number} lines match their ${key ? "hashes and MACs" : "hashes; there is no integrity.key for the MACs"}.`,
    );
}
