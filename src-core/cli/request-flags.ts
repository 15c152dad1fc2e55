import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError } from "commander";
import type { RequestParams } from "../ipc/agent-methods.ts";
import { codeOf, UserError } from "../system/errors.ts";

export interface RequestFlags {
  request?: string;
  header?: string[];
  data?: string[];
  maxUsd?: number;
  payWith?: string;
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function parseUsd(text: string): number {
  if (/^\$?(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text.replace("$", ""));
  throw new InvalidArgumentError("Give dollars, like 0.25.");
}

/** curl's common flags. */
export function withRequestFlags(command: Command): Command {
  return command
    .argument("<url>")
    .option("-X, --request <method>", "GET, or POST with -d")
    .option("-H, --header <line>", '"Name: value"; may be repeated', collect)
    .option("-d, --data <body>", "the body, or @FILE, or @- for stdin; sent byte for byte", collect)
    .option("--max-usd <dollars>", "refuse a higher price", parseUsd)
    .option("--pay-with <token>", "a token to prefer");
}

async function readData(text: string): Promise<Buffer> {
  if (!text.startsWith("@")) return Buffer.from(text);
  try {
    return await (text === "@-" ? buffer(process.stdin) : readFile(text.slice(1)));
  } catch (error) {
    throw new UserError(`${text.slice(1)} cannot be read (${codeOf(error)}).`);
  }
}

export async function requestOf(
  url: string,
  { request, header = [], data, maxUsd, payWith }: RequestFlags,
): Promise<RequestParams> {
  const headers = new Map<string, string>();
  for (const line of header) {
    const [, name, value] = /^([^:]+):(.*)$/s.exec(line) ?? [];
    if (name === undefined || value === undefined) throw new UserError('A header is written "Name: value".');
    const key = name.trim().toLowerCase();
    headers.set(key, [headers.get(key), value.trim()].filter((part) => part !== undefined).join(", "));
  }
  const parts = data && (await Promise.all(data.map(readData)));
  const body = parts && Buffer.concat(parts.flatMap((part, index) => (index > 0 ? [Buffer.from("&"), part] : part)));
  if (body && !headers.has("content-type")) {
    headers.set(
      "content-type",
      /^\s*[[{]/.test(body.subarray(0, 100).toString()) ? "application/json" : "application/x-www-form-urlencoded",
    );
  }
  return {
    url,
    method: request ?? (body ? "POST" : "GET"),
    headers: Object.fromEntries(headers),
    bodyBase64: body?.toString("base64"),
    maxAmountUsd: maxUsd,
    payWith,
  };
}
