import { MIMEType } from "node:util";
import type { ImageContent } from "@modelcontextprotocol/sdk/types.js";
import { readBytes } from "../../content/body.ts";
import type { HeaderMap } from "../../invoice/decode.ts";
import type { FetchView } from "../../ipc/views.ts";
import type { CallResponse } from "../../purchase/call.ts";
import {
  MAX_INLINE_IMAGE_BYTES,
  MAX_INLINE_TEXT_BYTES,
  MAX_SHOWN_HEADER_BYTES,
  PREVIEW_BYTES,
} from "../../system/limits.ts";

export interface PresentedBody {
  fields: Pick<FetchView, "body" | "bodyBase64" | "bodyPath" | "bodyPreview">;
  image?: ImageContent;
  /** False if the body is too large to show and could not be saved. */
  isWhole: boolean;
}

const IMAGE_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);
const BINARY_TYPES = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(pdf|zip|gzip|octet-stream)$)/;
/** No character in any encoding that the web uses is longer. */
const MAX_CHARACTER_BYTES = 4;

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
export async function readPage(
  { body, headers }: Pick<CallResponse, "body" | "headers">,
  offset: number,
  limit: number,
): Promise<{ bytes: Buffer; text?: string }> {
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

/** Small text comes inline. Anything else is a file, with a preview if it is text, and shown too if it is a small image. */
export async function presentBody(
  response: CallResponse,
  toFile: boolean,
  save: () => Promise<string | undefined>,
): Promise<PresentedBody> {
  const { body } = response;
  const type = mediaTypeOf(response.headers);
  const small = body.size <= MAX_INLINE_IMAGE_BYTES ? await readBytes(body) : undefined;
  const text = small && body.size <= MAX_INLINE_TEXT_BYTES ? (body.size === 0 ? "" : asText(small, type)) : undefined;
  if (text !== undefined && !toFile) return { fields: { body: text }, isWhole: true };

  const bodyPath = await save();
  if (!bodyPath && small) {
    // It is paid for, so with no room for a file it comes inline whatever its size.
    const whole = text ?? asText(small, type);
    return { fields: whole === undefined ? { bodyBase64: small.toString("base64") } : { body: whole }, isWhole: true };
  }
  const { text: bodyPreview } = await readPage(response, 0, PREVIEW_BYTES);
  const showsImage = small && !toFile && IMAGE_TYPES.has(type.essence);
  return {
    fields: { bodyPath, ...(bodyPreview && { bodyPreview }) },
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
