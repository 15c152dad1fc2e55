import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { asObject } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import type { ClientView } from "../ipc/owner-methods.ts";
import { BusyFileError } from "../system/busy-file.ts";
import { UserError } from "../system/errors.ts";
import { readText } from "../system/files.ts";
import { PassingPathError } from "../system/lasting-path.ts";
import type { Environment } from "../system/platform.ts";
import { CLIENTS, type McpClient } from "./catalog.ts";
import { type EntryOptions, entryFor, isUnattended, isUnattendedUnasked, serverIn, variablesIn } from "./entry.ts";
import { type Format, json, toml } from "./formats.ts";
import { isInstalled } from "./is-installed.ts";
import { type Saved, save } from "./save.ts";
import { gitWouldCommit, newSecret, SECRET_VARIABLE, withoutSecrets } from "./secret.ts";

export interface Connected extends Saved {
  path: string;
  /** The client calls the entry's tools without asking. */
  unattended: boolean;
  /** The entry is there, and git would have committed its secret. */
  lacksSecret: boolean;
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

function read(client: McpClient, path: string): { text: string; all: JsonObject } {
  const text = existsSync(path) ? readText(path) : "";
  const { [client.section]: servers = {} } = formatOf(client).parse(text);
  const all = asObject(servers);
  if (!all) throw new UserError(`has a "${client.section}" that is not an object`);
  return { text, all };
}

/** A file that cannot be read has none. Connecting its client says what is wrong with it. */
function entriesOf(client: McpClient, environment: Environment): JsonObject {
  try {
    return read(client, client.configPath(environment)).all;
  } catch {
    return {};
  }
}

/** One for all of a client's entries, so that `read_purchase` opens what was bought from another server too. */
function secretFor(path: string, entry: JsonObject | undefined, all: JsonObject): string {
  const ours = [entry, asObject(all[OWN_NAME]), ...Object.values(all).map(asObject).filter(serverIn)];
  const secret = String(ours.map((one) => variablesIn(one)?.[SECRET_VARIABLE]).find(Boolean) ?? newSecret());
  return gitWouldCommit(path) ? withoutSecrets(secret) : secret;
}

function change(
  id: string,
  environment: Environment,
  { server }: EntryOptions,
  entryOf: (client: McpClient, existing: JsonObject | undefined, all: JsonObject) => JsonObject | undefined,
): Connected {
  const client = clientOf(id);
  const path = client.configPath(environment);
  try {
    const name = server?.name ?? OWN_NAME;
    const { text, all } = read(client, path);
    const entry = asObject(all[name]);
    // Another server's entry may hold a credential, which must not go to this one.
    if (server && entry && ![entry.command, entry.args].flat().includes(server.url))
      throw new UserError(`has another server called ${name}, so choose a --name`);
    const wanted = entryOf(client, entry, all);
    const edited = isDeepStrictEqual(entry, wanted) ? text : formatOf(client).write(text, client.section, name, wanted);
    return {
      path,
      ...save(path, text, edited),
      unattended: isUnattended(client, wanted),
      lacksSecret: variablesIn(wanted)?.[SECRET_VARIABLE] === "",
    };
  } catch (error) {
    if (error instanceof BusyFileError || error instanceof PassingPathError) throw error;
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
  return change(id, environment, options, (client, existing, all) =>
    entryFor(client, dataDir, environment, options, {
      existing,
      // A server's entry is the same agent as Purser's own, under the same mandate and test mode.
      inherited: options.server && variablesIn(asObject(all[OWN_NAME])),
      secret: secretFor(client.configPath(environment), existing, all),
    }),
  );
}

/** The client's entries that put Purser in front of another server. */
export function serversOf(id: string, environment: Environment): { name: string; url: string }[] {
  return Object.entries(entriesOf(clientOf(id), environment)).flatMap(([name, entry]) => {
    const url = serverIn(asObject(entry));
    return url === undefined ? [] : { name, url };
  });
}

export function disconnectClient(id: string, environment: Environment, options: EntryOptions = {}): Connected {
  return change(id, environment, options, () => undefined);
}

/** It has no secret, since it is shown, and may be pasted into a file that is committed. */
export function snippetFor(id: string, dataDir: string, environment: Environment, options: EntryOptions = {}): string {
  const client = clientOf(id);
  const entry = entryFor(client, dataDir, environment, options);
  return formatOf(client).write("", client.section, options.server?.name ?? OWN_NAME, entry);
}

function snippetOrReason(id: string, dataDir: string, environment: Environment): string {
  try {
    return snippetFor(id, dataDir, environment);
  } catch (error) {
    if (error instanceof PassingPathError) return error.message;
    throw error;
  }
}

/** `stale` means that the entry starts a file that is no longer there, and `unattendedUnasked` that Purser turned its prompt off by itself. */
export function listClients(
  dataDir: string,
  environment: Environment,
): (ClientView & { stale: boolean; unattendedUnasked: boolean })[] {
  return CLIENTS.map((client) => {
    const entry = asObject(entriesOf(client, environment)[OWN_NAME]);
    const files = [entry?.command, entry?.args]
      .flat()
      .filter((part) => typeof part === "string" && /[/\\]/.test(part)) as string[];
    const stale = files.some((file) => !existsSync(file));
    return {
      id: client.id,
      name: client.name,
      installed: isInstalled(client, environment),
      configPath: client.configPath(environment),
      connected: entry !== undefined && !stale,
      agent: String(variablesIn(entry)?.PURSER_AGENT ?? "").trim() || null,
      stale,
      unattendedUnasked: isUnattendedUnasked(client, entry),
      snippet: snippetOrReason(client.id, dataDir, environment),
    };
  });
}
