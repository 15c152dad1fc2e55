import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { visit } from "jsonc-parser";
import type { PaidRequest } from "../../payment/request.ts";
import { MAX_REQUEST_JSON_DEPTH } from "../../system/limits.ts";

/** Headers that are known to change between tries at one request. Any other may say who is asking, or for what. */
const CHANGES_BETWEEN_TRIES = new Set([
  ...["date", "user-agent"],
  ...["traceparent", "tracestate", "b3", "x-b3-traceid", "x-b3-spanid", "x-b3-parentspanid", "x-b3-sampled"],
  ...["sentry-trace", "x-trace-id", "x-amzn-trace-id", "x-cloud-trace-context"],
  ...["request-id", "x-request-id", "x-client-request-id", "x-ms-client-request-id", "x-correlation-id"],
  ...["x-retry-count", "x-stainless-retry-count", "x-stainless-timeout", "x-stainless-read-timeout"],
  ...["amz-sdk-request", "amz-sdk-invocation-id"],
]);

/** The last is what `fetch` calls a string when its caller names no type. */
const MAY_BE_JSON = /^([^;]*[/+]json\s*(;|$)|$|text\/plain;charset=UTF-8$)/i;

/** JSON with no spacing and its keys in order. Numbers stay as written, and a repeated key keeps both its values. */
function canonicalJson(text: string): string | undefined {
  const open: { key: string; members: [key: string, text: string][] }[] = [{ key: "", members: [] }];
  const top = (): (typeof open)[number] => open.at(-1) as (typeof open)[number];
  const add = (value: string): void => void top().members.push([top().key, top().key + value]);
  const begin = (): void => {
    if (open.push({ key: "", members: [] }) > MAX_REQUEST_JSON_DEPTH) throw new RangeError();
  };
  const end = (brackets: string) => (): void => {
    const members = open.pop()?.members.sort(([a], [b]) => (a < b ? -1 : Number(a > b))) ?? [];
    add(`${brackets[0]}${members.map(([, member]) => member).join()}${brackets[1]}`);
  };
  try {
    visit(
      text,
      {
        onObjectBegin: begin,
        onArrayBegin: begin,
        onObjectEnd: end("{}"),
        onArrayEnd: end("[]"),
        onObjectProperty(key) {
          top().key = `${JSON.stringify(key)}:`;
        },
        onLiteralValue: (value, offset, length) =>
          add(typeof value === "string" ? JSON.stringify(value) : text.slice(offset, offset + length)),
        onError() {
          throw new SyntaxError();
        },
      },
      { disallowComments: true },
    );
    return top().members[0]?.[1];
  } catch {
    return undefined;
  }
}

/** What makes two calls the same request. */
export function nameRequest(
  method: string,
  url: string,
  headers: ReadonlyMap<string, string>,
  body: Buffer | null,
): Pick<PaidRequest, "requestHash" | "headersHash" | "asWritten" | "forAnyPayer"> {
  const type = headers.get("content-type") ?? "";
  // A client draws a new multipart boundary for each try.
  const boundary = /^multipart\/.*boundary="?([^";]{8,})/i.exec(type)?.[1];
  const written = body && boundary ? body.toString("latin1").replaceAll(`--${boundary}`, "--") : (body ?? "");
  const json = body && MAY_BE_JSON.test(type) && isUtf8(body) ? canonicalJson(body.toString()) : undefined;

  const hashBody = (content: string | Buffer): string =>
    hash("sha256", `${method} ${url} ${hash("sha256", content)}`, "base64url");
  const lineOf = (name: string): string =>
    `${name}: ${name === "content-type" ? type.replace(boundary ?? "", "") : headers.get(name)}`;
  const hashHeaders = (names: string[]): string => hash("sha256", names.map(lineOf).sort().join("\n"), "base64url");

  const counted = [...headers.keys()].filter((name) => !CHANGES_BETWEEN_TRIES.has(name));
  const asWritten = { requestHash: hashBody(written), headersHash: hashHeaders([...headers.keys()]) };
  return {
    requestHash: json === undefined ? asWritten.requestHash : hashBody(json),
    headersHash: counted.length === headers.size ? asWritten.headersHash : hashHeaders(counted),
    asWritten,
    forAnyPayer: method === "GET" && !body && counted.every((name) => name === "accept"),
  };
}
