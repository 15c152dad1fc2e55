import { createReadStream } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import type { RequestParams } from "../ipc/agent-methods.ts";
import { codeOf, UserError } from "../system/errors.ts";
import { MAX_REQUEST_BODY_BYTES } from "../system/limits.ts";
import { withType } from "./body-type.ts";
import type { FormFlag } from "./form-body.ts";

export interface RequestFlags {
  request?: string;
  header?: string[];
  data?: string[];
  form?: FormFlag[];
  maxUsd?: number;
  payWith?: string;
  user?: string;
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function parseUsd(text: string): number {
  if (/^\$?(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text.replace("$", ""));
  throw new InvalidArgumentError("Give dollars, like 0.25.");
}

/** curl's flag of this name takes a password. Read as a name, it would buy an answer that nobody was signed in for. */
function parseUser(text: string): string {
  if (!text.includes(":")) return text;
  throw new UserError(
    "--user names the person that a purchase is for, and is never sent. Give a password with -H 'Authorization: …', or a name with a colon in PURSER_USER.",
  );
}

/** curl's common flags. */
export function withRequestFlags(command: Command): Command {
  // Flags of one kind make one list, in the order given.
  const addTo = (list: "data" | "form", value: string | FormFlag): void =>
    void command.setOptionValue(list, [...(command.getOptionValue(list) ?? []), value]);
  return command
    .on("option:data-binary", (text: string) => addTo("data", text))
    .on("option:form-string", (text: string) => addTo("form", { text, isLiteral: true }))
    .argument("<url>")
    .option("-X, --request <method>", "GET, or POST with a body")
    .option("-H, --header <line>", '"Name: value"; may be repeated', collect)
    .option("-d, --data <body>", "the body, or @FILE, or @- for stdin; sent byte for byte", collect)
    .option("--data-binary <body>", "the same as -d")
    .option(
      "-F, --form <field>",
      "name=value, name=@FILE or name=<FILE, then ;type= or ;filename=; may be repeated",
      (text, earlier: FormFlag[] = []) => [...earlier, { text, isLiteral: false }],
    )
    .option("--form-string <field>", "name=value, taken as it is")
    .option("--max-usd <dollars>", "refuse a higher price", parseUsd)
    .option("--pay-with <token>", "a token to prefer")
    .option(
      "--user <name>",
      "the person that it is for, who shares no purchase with another; PURSER_USER unless given",
      parseUser,
    );
}

/** The core refuses a body of this size and names the limit, so no more is read or sent to it. */
const TOO_MANY_BYTES = MAX_REQUEST_BODY_BYTES + 1;

async function readInput(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= TOO_MANY_BYTES) break;
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw new UserError(`${path} cannot be read (${codeOf(error)}).`);
  }
}

/** Files are read here, as the user who runs the command. The core is sent their bytes, and never a path. */
async function bodyOf(
  { data, form }: RequestFlags,
  givenType: string | undefined,
): Promise<{ body: Buffer; type: string } | undefined> {
  if (data && form) throw new UserError("A body is either a form (-F) or data (-d), not both.");
  if (form) {
    if (/boundary=/i.test(givenType ?? ""))
      throw new UserError("-F chooses the boundary. Leave it out of Content-Type.");
    const { body, boundary } = await (await import("./form-body.ts")).formBody(form, readInput);
    return { body, type: `${givenType ?? "multipart/form-data"}; boundary=${boundary}` };
  }
  if (!data) return undefined;
  const parts = await Promise.all(
    data.map((text) => (text.startsWith("@") ? readInput(text.slice(1)) : Buffer.from(text))),
  );
  const body = Buffer.concat(parts.flatMap((part, index) => (index > 0 ? [Buffer.from("&"), part] : part)));
  if (givenType !== undefined) return { body, type: givenType };
  // A body that is too large has been cut, so nothing can be told from it.
  return body.length < TOO_MANY_BYTES ? withType(body) : { body, type: "application/octet-stream" };
}

export async function requestOf(
  url: string,
  { request, header = [], maxUsd, payWith, user, ...flags }: RequestFlags,
): Promise<RequestParams> {
  const headers = new Map<string, string>();
  for (const line of header) {
    const [, name, value] = /^([^:]+):(.*)$/s.exec(line) ?? [];
    if (name === undefined || value === undefined) throw new UserError('A header is written "Name: value".');
    const key = name.trim().toLowerCase();
    headers.set(key, [headers.get(key), value.trim()].filter((part) => part !== undefined).join(", "));
  }
  const { body, type } = (await bodyOf(flags, headers.get("content-type"))) ?? {};
  if (type !== undefined) headers.set("content-type", type);
  return {
    url,
    method: request ?? (body ? "POST" : "GET"),
    headers: Object.fromEntries(headers),
    bodyBase64: body?.subarray(0, TOO_MANY_BYTES).toString("base64"),
    maxAmountUsd: maxUsd,
    payWith,
    user,
  };
}
