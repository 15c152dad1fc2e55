/** 900 rows of 100 bytes, each of which can be told from the rest. */
export const ROWS = Array.from({ length: 900 }, (_, index) =>
  `row-${String(index).padStart(4, "0")},`.padEnd(99, "tide ebb flow "),
);
export const LONG_TEXT = `${ROWS.join("\n")}\n`;

/** Does as a result's `next` says, and resolves with the whole text and each result that held a part of it. */
export async function readOn(call, first) {
  const receiptId = /receiptId "([^"]+)"/.exec(first.next)?.[1] ?? first.receiptId;
  const pages = [first];
  while (pages.at(-1).nextOffset)
    pages.push(await call("read_purchase", { receiptId, offset: pages.at(-1).nextOffset }));
  return { text: pages.map(({ body, bodyPreview, error }) => body ?? bodyPreview ?? error).join(""), pages };
}
