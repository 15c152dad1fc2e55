import { UserError } from "../system/errors.ts";
import type { RemoteServer } from "./hello.ts";
import { parseLine } from "./lines.ts";

export const SERVER_HEADERS = "PURSER_SERVER_HEADERS";

/** `headers` is a JSON object, or a `Name: value` on each line. No message repeats them, since they hold credentials. */
export function readRemoteServer(url: string, headers = ""): RemoteServer {
  const parsed = URL.parse(url.trim());
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password)
    throw new UserError(
      `--server takes the whole http or https URL of an MCP server. A password goes in ${SERVER_HEADERS}.`,
    );
  const lines = headers.split(/\r?\n/).filter((line) => line.trim() !== "");
  const entries = headers.trim().startsWith("{")
    ? Object.entries(parseLine(headers) ?? { "": null })
    : lines.map((line) => /^\s*([^:\s]+)\s*:(.*)$/.exec(line)?.slice(1) ?? []);
  if (!entries.every(([, value]) => typeof value === "string"))
    throw new UserError(`${SERVER_HEADERS} is "Name: value", one on each line, or a JSON object of texts.`);
  return { url: parsed.href, headers: Object.fromEntries(entries.map(([name, value]) => [name, value.trim()])) };
}
