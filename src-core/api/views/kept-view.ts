import type { KeptAnswer } from "../../content/store.ts";
import type { KeptView } from "../../ipc/views.ts";
import { SECOND } from "../../system/limits.ts";

export function keptView(receiptId: string, { status, headers, body, whole, at }: KeptAnswer): KeptView {
  const ageSeconds = Math.max(0, Math.round((Date.now() - at) / SECOND));
  return {
    receiptId,
    status,
    headers,
    contentType: headers["content-type"] ?? null,
    bodyBytes: body.size,
    complete: whole,
    replayed: true,
    ageSeconds,
  };
}
