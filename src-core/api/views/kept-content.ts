import mime from "mime/lite";
import { bodyInMemory, readBytes } from "../../content/body.ts";
import { copiesOf } from "../../content/copies.ts";
import { PASSIVE_EXTENSIONS } from "../../content/downloads.ts";
import { readAgain } from "../../content/read-again.ts";
import type { KeptAnswer } from "../../content/store.ts";
import type { BodyPreview, KeptContent } from "../../ipc/receipt-methods.ts";
import { inert } from "../../system/inert.ts";
import { MAX_RECEIPT_PREVIEW } from "../../system/limits.ts";
import type { Core } from "../core.ts";
import { readPage } from "../mcp/present-body.ts";
import { layOutJson } from "./request-body-view.ts";

async function textPreview(source: Pick<KeptAnswer, "body" | "headers">, bytes: number): Promise<BodyPreview> {
  const { text, bytes: shown } = await readPage(source, 0, MAX_RECEIPT_PREVIEW.textBytes);
  if (text === undefined) return { bytes, shownBytes: 0 };
  // A request's headers are not kept, so its first character has to say.
  const isJson = /^\s*[{[]/.test(text) && /[/+]json\b/i.test(source.headers["content-type"] ?? "/json");
  return { bytes, shownBytes: shown.length, text: isJson ? layOutJson(text) : text };
}

async function answerPreview(answer: KeptAnswer): Promise<KeptContent["answer"]> {
  const { body, headers, whole, receiptId } = answer;
  const contentType = headers["content-type"] ?? null;
  const extension = mime.getExtension(contentType ?? "") ?? "";
  const isPicture = /^(png|jpe?g|gif|webp)$/.test(extension) && body.size <= MAX_RECEIPT_PREVIEW.imageBytes;
  return {
    ...(isPicture
      ? { bytes: body.size, shownBytes: body.size, imageBase64: (await readBytes(body)).toString("base64") }
      : await textPreview(answer, body.size)),
    contentType: inert(contentType),
    complete: whole,
    fileName: `purser-${receiptId}${PASSIVE_EXTENSIONS.test(extension) ? `.${extension}` : ""}`,
  };
}

/** What is still kept of a purchase, for the owner to look at. */
export async function keptContent({ ledger, content, paths }: Core, receiptId: string): Promise<KeptContent> {
  const receipt = ledger.records.receipt(receiptId);
  const request = receipt?.paymentId ? content.request(receipt.paymentId) : undefined;
  const answer = readAgain(ledger, content, receiptId, "owner");
  return {
    request: request ? await textPreview({ body: bodyInMemory(request.start), headers: {} }, request.bytes) : null,
    answer: "error" in answer ? null : await answerPreview(answer),
    copies: receipt ? copiesOf(ledger, paths.downloads, receipt).length : 0,
  };
}
