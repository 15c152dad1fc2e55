import { MIMEType } from "node:util";
import type { ImageContent } from "@modelcontextprotocol/server";
import { readBytes } from "../../content/body.ts";
import type { HeaderMap } from "../../invoice/decode.ts";
import type { FetchView } from "../../ipc/views.ts";
import type { CallResponse } from "../../purchase/call.ts";
import {
  DEFAULT_PAGE_BYTES,
  MAX_INLINE_IMAGE_BYTES,
  MAX_INLINE_TEXT_BYTES,
  MAX_SHOWN_CHARACTERS,
  MAX_SHOWN_HEADER_BYTES,
  PREVIEW_BYTES,
} from "../../system/limits.ts";

export interface PresentedBody {
  fields: Pick<FetchView, "body" | "bodyBase64" | "bodyPath" | "bodyPreview">;
  /** Where the text goes on, if the preview is only its start. */
  nextOffset?: number;
  image?: ImageContent;
  /** False if the body is too large to show and could not be saved. */
  isWhole: boolean;
}

interface Page {
  bytes: Buffer;
  text?: string;
}

type Answer = Pick<CallResponse, "body" | "headers">;

const IMAGE_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);
const BINARY_TYPES = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(pdf|zip|gzip|octet-stream)$)/;
/** No character in any encoding that the web uses is longer. */
const MAX_CHARACTER_BYTES = 4;
/** This much fits even if JSON writes each byte as six characters, so it is not measured. */
const SURELY_SHOWN_BYTES = Math.floor(PREVIEW_BYTES / 6);

function mediaTypeOf(headers: HeaderMap): MIMEType {
  try {
    return new MIMEType(headers["content-type"] ?? "");
  } catch {
    return new MIMEType("text/plain");
  }
}

/** Undefined unless every byte is text in the declared character set. Nothing is ever replaced. */
function asText(bytes: Uint8Array, type: MIMEType): string | undefined {
  if (BINARY_TYPES.test(type.essence)) return undefined;
  try {
    const text = new TextDecoder(type.params.get("charset") ?? "utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

/** Up to `limit` bytes from `offset`, as text if they are. A page of text ends between characters, and holds at least one. */
export async function readPage({ body, headers }: Answer, offset: number, limit: number): Promise<Page> {
  const type = mediaTypeOf(headers);
  const read = await readBytes(body, offset, Math.max(limit, MAX_CHARACTER_BYTES));
  const end = Math.min(limit, read.length);
  const shorter = offset + end < body.size ? [end - 1, end - 2, end - 3] : [];
  for (const length of [end, ...shorter.filter((one) => one > 0), ...[2, 3, 4].filter((one) => one > end)]) {
    const bytes = read.subarray(0, length);
    const text = asText(bytes, type);
    if (text !== undefined) return { bytes, text };
  }
  return { bytes: read.subarray(0, end) };
}

/** A page that clients show whole. Escapes, base64 and headers add to its length, so it may be shorter than `most`. */
export async function readPageToShow(answer: Answer, offset: number, most = DEFAULT_PAGE_BYTES): Promise<Page> {
  const room = MAX_SHOWN_CHARACTERS - JSON.stringify(presentHeaders(answer.headers)).length;
  for (let limit = most; ; limit = Math.floor((limit * 3) / 4)) {
    const page = await readPage(answer, offset, limit);
    const shown = JSON.stringify(page.text ?? page.bytes.toString("base64"));
    if (shown.length <= Math.max(room, PREVIEW_BYTES)) return page;
  }
}

/** Small text comes inline. Anything else is a file, with a preview if it is text, and shown too if it is a small image. */
export async function presentBody(
  response: CallResponse,
  mode: "inline" | "file" | undefined,
  save: () => Promise<string | undefined>,
): Promise<PresentedBody> {
  const { body } = response;
  const type = mediaTypeOf(response.headers);
  const small = body.size <= MAX_INLINE_IMAGE_BYTES ? await readBytes(body) : undefined;
  const most = mode === "inline" ? MAX_INLINE_TEXT_BYTES : DEFAULT_PAGE_BYTES;
  const text = small && body.size <= most ? (body.size === 0 ? "" : asText(small, type)) : undefined;
  if (text !== undefined && mode !== "file") {
    const isShownWhole =
      mode === "inline" ||
      body.size <= SURELY_SHOWN_BYTES ||
      (await readPageToShow(response, 0)).bytes.length === body.size;
    if (isShownWhole) return { fields: { body: text }, isWhole: true };
  }

  const bodyPath = await save();
  if (!bodyPath && small) {
    // It is paid for, so with no room for a file it comes inline whatever its size.
    const whole = text ?? asText(small, type);
    return { fields: whole === undefined ? { bodyBase64: small.toString("base64") } : { body: whole }, isWhole: true };
  }
  const { text: bodyPreview, bytes } = await readPageToShow(response, 0, PREVIEW_BYTES);
  const showsImage = small && mode !== "file" && IMAGE_TYPES.has(type.essence);
  return {
    fields: { bodyPath, ...(bodyPreview && { bodyPreview }) },
    ...(bodyPreview && bytes.length < body.size && { nextOffset: bytes.length }),
    isWhole: bodyPath !== undefined,
    ...(showsImage && { image: { type: "image", mimeType: type.essence, data: small.toString("base64") } }),
  };
}

/** The shortest are kept, so that one long header cannot crowd out the rest or a model's context. */
export function presentHeaders(headers: HeaderMap): { headers: HeaderMap; headersLeftOut?: string[] } {
  let room = MAX_SHOWN_HEADER_BYTES;
  const bySize = Object.entries(headers).sort(([, a], [, b]) => a.length - b.length);
  const leftOut = bySize.flatMap(([name, value]) => {
    room -= name.length + value.length;
    return room < 0 ? name : [];
  });
  if (leftOut.length === 0) return { headers };
  return {
    headers: Object.fromEntries(bySize.slice(0, -leftOut.length)),
    headersLeftOut: leftOut.slice(-20).map((name) => name.slice(0, 64)),
  };
}
