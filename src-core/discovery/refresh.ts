import { CATALOG, CATALOG_PAGE, DAY } from "../system/limits.ts";
import type { Missed } from "./download.ts";

export interface CatalogState {
  triedAt: number;
  /** When it was last read to its end. */
  readAt: number | null;
  /** Why the last try did not get all of it. */
  problem: string | null;
  /** Of Purser's version and the tokens that it knew, which decide what can be paid. */
  stamp: string;
}

export interface PageTally {
  count: number;
  total: number | undefined;
  readable: number;
  /** Listings that no earlier page of this refresh had. */
  added: number;
}

export interface Pages {
  /** Fetches a page, and adds it to the index. */
  read(offset: number, limit: number): Promise<PageTally | Missed>;
  /** Before a second try. */
  pause(retryAt: number | undefined): Promise<void>;
  signal: AbortSignal;
}

export function isDue(state: CatalogState | undefined, stamp: string, now: number, retryMs: number): boolean {
  // A try that is dated in the future would otherwise hold off the next until then.
  return !state || state.stamp !== stamp || Math.abs(now - state.triedAt) >= (state.problem === null ? DAY : retryMs);
}

/** Reads a catalog page by page, stepping over any that is bad. `problem` is null if nothing was missed. */
export async function readCatalog({ read, pause, signal }: Pages): Promise<{ problem: string | null; added: number }> {
  let [offset, added, total, fruitless] = [0, 0, Infinity, 0];
  let limit: number = CATALOG_PAGE.items;
  /** A catalog may give fewer items than were asked for, and a bad page is taken to be as long as the last good one. */
  let step: number | undefined;
  let problem: string | null = null;
  for (let pages = 0; offset < total && fruitless < CATALOG.fruitlessPages && !signal.aborted; pages++) {
    if (pages === CATALOG.pages || added >= CATALOG.listings)
      return {
        problem: `It is longer than Purser reads: ${CATALOG.listings} listings or ${CATALOG.pages} pages.`,
        added,
      };
    let page = await read(offset, limit);
    if ("code" in page) {
      // It may not allow so long a page, or its items may be large.
      if (page.code === "response_too_large" || page.status === 400 || page.status === 422)
        limit = CATALOG_PAGE.fewerItems;
      else await pause(page.retryAt);
      page = await read(offset, limit);
    }
    if ("code" in page) {
      problem ??= page.message;
      if (step === undefined && (page.status === null || (page.status >= 400 && page.status < 500))) break;
      offset += Math.min(limit, step ?? CATALOG_PAGE.fewerItems);
      fruitless++;
      continue;
    }
    total = page.total ?? total;
    if (page.count === 0) break;
    step = page.count;
    offset += page.count;
    added += page.added;
    // One that ignores `offset` gives the same page for ever.
    fruitless = page.added === 0 && page.readable > 0 ? fruitless + 1 : 0;
  }
  if (offset < total && total !== Infinity) problem ??= "It gave fewer listings than it says it has.";
  if (offset > 0 && added === 0) problem ??= "None of its listings could be read.";
  return { problem, added };
}
