import { closeSync, openSync, readSync } from "node:fs";
import { MIMEType } from "node:util";
import type { ImageContent } from "@modelcontextprotocol/sdk/types.js";
import type { FetchView } from "../../ipc/views.ts";
import type { Body } from "../../net/body.ts";
import type { CallResponse } from "../../purchase/call.ts";
import { MAX_INLINE_TEXT_BYTES, PREVIEW_BYTES } from "../../system/limits.ts";

export interface PresentedBody {
  fields: Pick<FetchView, "body" | "bodyPath" | "bodyPreview">;
  image?: ImageContent;
}

const IMAGE_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);
const BINARY_TYPES = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(pdf|zip|gzip|octet-stream)$)/;

function mediaTypeOf({ headers }: CallResponse): MIMEType {
  try {
    return new MIMEType(headers["content-type"] ?? "");
  } catch {
    return new MIMEType("text/plain");
  }
}

/** Undefined unless every byte is text in the declared character set. Nothing is ever replaced. */
function asText(bytes: Uint8Array, type: MIMEType, { partial }: { partial: boolean }): string | undefined {
  if (BINARY_TYPES.test(type.essence)) return undefined;
  try {
    const text = new TextDecoder(type.params.get("charset") ?? "utf-8", { fatal: true, ignoreBOM: true }).decode(
      bytes,
      { stream: partial },
    );
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

function firstBytes(body: Body): Uint8Array {
  if (body.bytes) return body.bytes.subarray(0, PREVIEW_BYTES);
  const [file, buffer] = [openSync(body.path, "r"), Buffer.alloc(PREVIEW_BYTES)];
  try {
    return buffer.subarray(0, readSync(file, buffer));
  } finally {
    closeSync(file);
  }
}

/** Small text comes inline. Anything else is a file, with a preview if it is text, and shown too if it is a small image. */
export function presentBody(
  response: CallResponse,
  toFile: boolean,
  save: (bytes: Uint8Array) => string,
): PresentedBody {
  const { body } = response;
  const type = mediaTypeOf(response);
  if (body.size === 0 && !toFile) return { fields: { body: "" } };
  const text =
    body.bytes && !toFile && body.size <= MAX_INLINE_TEXT_BYTES
      ? asText(body.bytes, type, { partial: false })
      : undefined;
  if (text !== undefined) return { fields: { body: text } };

  const bodyPath = body.bytes ? (body.path ?? save(body.bytes)) : body.path;
  const bodyPreview = asText(firstBytes(body), type, { partial: true });
  const showsImage = body.bytes && !toFile && IMAGE_TYPES.has(type.essence);
  return {
    fields: { bodyPath, ...(bodyPreview && { bodyPreview }) },
    ...(showsImage && {
      image: { type: "image", mimeType: type.essence, data: Buffer.from(body.bytes).toString("base64") },
    }),
  };
}
