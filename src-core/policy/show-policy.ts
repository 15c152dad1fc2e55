import { toUsd } from "../money/usd.ts";
import { formatHostPattern, type HostPattern } from "./hosts.ts";
import { maskValue } from "./mask-urls.ts";
import type { Policy } from "./schema.ts";
import { formatSpan } from "./span.ts";

function plain(value: unknown, key: string): unknown {
  if (typeof value === "bigint") return toUsd(value);
  if (typeof value === "number" && key === "span") return formatSpan(value);
  if (typeof value === "number" && key === "expires") return new Date(value).toISOString();
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => plain(item, key));
  if ("subdomains" in value) return formatHostPattern(value as HostPattern);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([name, child]) => [name, plain(child, name)]));
}

function spellOut({ $schema: _, schema: __, networks, ...rest }: Policy): Record<string, unknown> {
  const endpoints = Object.fromEntries([...networks].map(([id, rpcUrl]) => [id, { rpcUrl }]));
  return { ...(plain(rest, "") as object), networks: endpoints };
}

/** `name` is the key that the whole value stands under. */
function masked(json: string, name = ""): unknown {
  return JSON.parse(json, (key, value: unknown) => (typeof value === "string" ? maskValue(value, key || name) : value));
}

/** A policy as a file would say it, with every default filled in and every secret masked. */
export function showPolicy(policy: Policy): Record<string, unknown> {
  return masked(JSON.stringify(spellOut(policy))) as Record<string, unknown>;
}

export interface PolicyChange {
  key: string;
  /** JSON, or null where the key is absent. */
  before: string | null;
  after: string | null;
}

function flatten(value: unknown, key: string): [string, string][] {
  // A mandate is shown whole: one with no limits has no keys to list, and must still appear.
  const isGroup = typeof value === "object" && value !== null && !Array.isArray(value) && !key.startsWith("mandates.");
  if (!isGroup) return value === undefined ? [] : [[key, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([name, child]) => flatten(child, key ? `${key}.${name}` : name));
}

/** What differs in meaning. Comments, order and spelling are not changes. */
export function diffPolicies(before: Policy, after: Policy): PolicyChange[] {
  const old = new Map(flatten(spellOut(before), ""));
  const next = new Map(flatten(spellOut(after), ""));
  const shown = (key: string, json: string | undefined): string | null =>
    json === undefined ? null : JSON.stringify(masked(json, key.split(".").at(-1)));
  return [...new Set([...old.keys(), ...next.keys()])]
    .filter((key) => old.get(key) !== next.get(key))
    .map((key) => ({ key, before: shown(key, old.get(key)), after: shown(key, next.get(key)) }));
}
