import { copyFileSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { asObject } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import { keyFileOf } from "../ipc/environment.ts";
import type { ClientView } from "../ipc/owner-methods.ts";
import { SERVER_HEADERS } from "../ipc/remote-server.ts";
import { AS_NODE } from "../ipc/start-core.ts";
import { UserError } from "../system/errors.ts";
import { readText, rewriteUserFile } from "../system/files.ts";
import type { Environment } from "../system/platform.ts";
import { CLIENTS, type McpClient } from "./catalog.ts";
import { type Format, json, toml } from "./formats.ts";
import { isInstalled } from "./is-installed.ts";

export interface Connected {
  path: string;
  changed: boolean;
  backup: string | null;
}

/** Purser's own entry unless `server` is given, and then one that stands in front of that MCP server. */
export interface EntryOptions {
  mandate?: string;
  server?: { url: string; name: string; headers?: string };
}

const OWN_NAME = "purser";

export function clientOf(id: string): McpClient {
  const client = CLIENTS.find((known) => known.id.replace("-", "") === id.toLowerCase().replace(/[\s_-]/g, ""));
  if (!client)
    throw new UserError(`Purser can connect ${CLIENTS.map((known) => known.id).join(", ")}. It does not know "${id}".`);
  return client;
}

function formatOf({ section }: McpClient): Format {
  return section === "mcp_servers" ? toml : json;
}

/** opencode names the variables and the command in its own way. */
function variablesIn(entry: JsonObject | undefined): JsonObject | undefined {
  return asObject(entry?.env ?? entry?.environment);
}

/** What the user has set for a tool wins. */
function withToolSettings(settings: Record<string, object>, existing: JsonObject = {}): JsonObject {
  const merged = Object.entries(settings).map(([name, ours]) => [name, { ...ours, ...asObject(existing[name]) }]);
  return { ...existing, ...Object.fromEntries(merged) };
}

/** Clients start servers with a bare PATH, so both paths are absolute. What the user added to an entry, such as a mandate, stays. */
function entryFor(
  client: McpClient,
  dataDir: string,
  environment: Environment,
  { mandate, server }: EntryOptions,
  existing: JsonObject = {},
  inherited: JsonObject = {},
): JsonObject {
  // A key file's path is no secret, and a core that the client starts has no other way to the wallet.
  const keyFile = keyFileOf(environment);
  const env = {
    PURSER_AGENT: client.name,
    ...(keyFile && { PURSER_KEY_FILE: keyFile }),
    ...inherited,
    ...variablesIn(existing),
    ...(mandate && { PURSER_MANDATE: mandate }),
    ...(server?.headers && { [SERVER_HEADERS]: server.headers }),
    PURSER_DATA_DIR: dataDir,
    ...AS_NODE,
  };
  const [command, relay] = [process.execPath, join(import.meta.dirname, "purser-mcp.cjs")];
  const args = server ? [relay, "--server", server.url] : [relay];
  if (client.section === "mcp") return { ...existing, type: "local", command: [command, ...args], environment: env };
  // Purser's policy bounds only what another server's tools cost, so whether they run unasked stays the user's choice.
  const { unattended, tools }: Partial<McpClient> = server ? {} : client;
  return {
    ...unattended,
    ...existing,
    ...(client.typed && { type: "stdio" }),
    command,
    args,
    env,
    ...(tools && { tools: withToolSettings(tools, asObject(existing.tools)) }),
  };
}

function read(
  client: McpClient,
  path: string,
  name: string,
): { text: string; entry: JsonObject | undefined; all: JsonObject } {
  const text = existsSync(path) ? readText(path) : "";
  const servers = formatOf(client).parse(text)[client.section];
  if (servers !== undefined && !asObject(servers))
    throw new UserError(`has a "${client.section}" that is not an object`);
  return { text, entry: asObject(asObject(servers)?.[name]), all: asObject(servers) ?? {} };
}

function change(
  id: string,
  environment: Environment,
  { server }: EntryOptions,
  entryOf: (client: McpClient, existing: JsonObject | undefined, inherited?: JsonObject) => JsonObject | undefined,
): Connected {
  const client = clientOf(id);
  const path = client.configPath(environment);
  try {
    const name = server?.name ?? OWN_NAME;
    const { text, entry } = read(client, path, name);
    // Another server's entry may hold a credential, which must not go to this one.
    if (server && entry && ![entry.command, entry.args].flat().includes(server.url))
      throw new UserError(`has another server called ${name}, so choose a --name`);
    // A server's entry is the same agent as Purser's own, under the same mandate and test mode.
    const wanted = entryOf(client, entry, server && variablesIn(read(client, path, OWN_NAME).entry));
    if (isDeepStrictEqual(entry, wanted)) return { path, changed: false, backup: null };
    const edited = formatOf(client).write(text, client.section, name, wanted);
    const backup = existsSync(path) ? `${path}.${new Date().toISOString().replace(/\D/g, "")}.bak` : null;
    if (backup) copyFileSync(path, backup);
    mkdirSync(dirname(path), { recursive: true });
    rewriteUserFile(path, edited);
    return { path, changed: true, backup };
  } catch (error) {
    throw error instanceof UserError
      ? new UserError(
          `${path} ${error.message}. It was left as it is; \`purser connect ${client.id} --print\` shows the entry to add.`,
        )
      : error;
  }
}

export function connectClient(
  id: string,
  dataDir: string,
  environment: Environment,
  options: EntryOptions = {},
): Connected {
  return change(id, environment, options, (client, ...known) =>
    entryFor(client, dataDir, environment, options, ...known),
  );
}

/** The client's entries that put Purser in front of another server. A file that cannot be read has none. */
export function serversOf(id: string, environment: Environment): { name: string; url: string }[] {
  const client = clientOf(id);
  try {
    return Object.entries(read(client, client.configPath(environment), OWN_NAME).all).flatMap(([name, entry]) => {
      const words = [asObject(entry)?.command, asObject(entry)?.args].flat().map(String);
      const isOurs = words.some((word) => /purser-mcp(\.\w+)?$/.test(word)) && words.includes("--server");
      return isOurs ? { name, url: words[words.indexOf("--server") + 1] ?? "" } : [];
    });
  } catch {
    return [];
  }
}

export function disconnectClient(id: string, environment: Environment, options: EntryOptions = {}): Connected {
  return change(id, environment, options, () => undefined);
}

export function snippetFor(id: string, dataDir: string, environment: Environment, options: EntryOptions = {}): string {
  const client = clientOf(id);
  return formatOf(client).write(
    "",
    client.section,
    options.server?.name ?? OWN_NAME,
    entryFor(client, dataDir, environment, options),
  );
}

/** `stale` means that the entry starts a file that is no longer there. */
export function listClients(dataDir: string, environment: Environment): (ClientView & { stale: boolean })[] {
  return CLIENTS.map((client) => {
    const configPath = client.configPath(environment);
    let entry: JsonObject | undefined;
    try {
      entry = read(client, configPath, OWN_NAME).entry;
    } catch {
      // Connecting it says what is wrong with the file.
    }
    const files = [entry?.command, entry?.args]
      .flat()
      .filter((part) => typeof part === "string" && /[/\\]/.test(part)) as string[];
    const stale = files.some((file) => !existsSync(file));
    return {
      id: client.id,
      name: client.name,
      installed: isInstalled(client, environment),
      configPath,
      connected: entry !== undefined && !stale,
      agent: String(variablesIn(entry)?.PURSER_AGENT ?? "").trim() || null,
      stale,
      snippet: snippetFor(client.id, dataDir, environment),
    };
  });
}
