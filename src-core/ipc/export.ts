import type { ReceiptFilterView } from "./views.ts";

export type ExportFormat = "csv" | "json";

export interface ExportQuery extends ReceiptFilterView {
  format: ExportFormat;
  cursor?: string;
}

/** The pages of an export, put end to end, are its file. */
export interface ExportPage {
  text: string;
  count: number;
  nextCursor: string | null;
}

/** Every matching receipt as text, in flat memory. */
export async function* exportReceipts(
  page: (cursor: string | undefined) => Promise<ExportPage>,
  onProgress: (done: number) => void,
): AsyncGenerator<string> {
  let done = 0;
  let cursor: string | undefined;
  do {
    const { text, count, nextCursor } = await page(cursor);
    yield text;
    done += count;
    onProgress(done);
    cursor = nextCursor ?? undefined;
  } while (cursor !== undefined);
}
