import { workerData } from "node:worker_threads";
import Database from "better-sqlite3";
import { Sql } from "../ledger/sql.ts";
import type { Token } from "../money/catalog.ts";
import { CATALOG } from "../system/limits.ts";
import { serveJobs } from "../system/thread-pool.ts";
import { followLedger } from "./follow-ledger.ts";
import { type Brief, ListingIndex, PURCHASES } from "./listing-index.ts";
import { type Candidate, mayFind, rank, type Search, type Shelf } from "./rank.ts";
import type { SiteDocument } from "./read-origin.ts";
import type { CatalogState, PageTally } from "./refresh.ts";

export interface IndexPaths {
  index: string;
  ledger: string;
}

export interface Ranked {
  candidates: Candidate[];
  /** How many services the origin's own documents list. */
  published: number;
  /** They list more, which were not read. */
  isCut?: boolean;
}

export interface IndexJobs {
  /** Forgets every catalog but these, and says how far each has been read. */
  keepOnly(sources: string[]): (CatalogState | undefined)[];
  /** Undefined if the bytes are no page of a catalog. */
  addPage(
    source: string,
    startedAt: number,
    bytes: Uint8Array,
    tokens: readonly Token[],
  ): Promise<PageTally | undefined>;
  /** Drops the listings that were last seen outside `keep`. */
  endRefresh(source: string, state: CatalogState, keep: [number, number] | undefined): void;
  search(search: Search, site?: { documents: SiteDocument[]; tokens: readonly Token[] }): Promise<Ranked>;
}

/** The readers of listings are loaded on first use, since they bring in the rails, which a plain search does not need. */
function open(): IndexJobs {
  const paths = workerData as IndexPaths;
  const index = new ListingIndex(paths.index);
  let ledger: Sql | undefined;
  return {
    keepOnly(sources) {
      for (const source of index.sources())
        if (source !== PURCHASES && !sources.includes(source)) index.write(() => index.forget(source));
      return sources.map((source) => index.state(source));
    },

    async addPage(source, startedAt, bytes, tokens) {
      const page = (await import("./read-catalog.ts")).readCatalogPage(bytes, tokens);
      if (!page) return undefined;
      const added = index.write(() => page.listings.filter((listing) => index.put(source, { listing }, startedAt)));
      return { count: page.count, total: page.total, readable: page.listings.length, added: added.length };
    },

    endRefresh(source, state, keep) {
      index.write(() => {
        index.prune(source, CATALOG.listings, keep);
        index.setState(source, state);
      });
    },

    async search(search, site) {
      ledger ??= new Sql(new Database(paths.ledger, { readonly: true, fileMustExist: true }));
      await followLedger(index, ledger);
      const holds = (brief: Brief): boolean =>
        mayFind(search, brief) && (search.origin ?? brief.origin) === brief.origin;
      const rankWith = (...more: Shelf[]): Candidate[] =>
        index.read(() => rank([...more, { index, holds, size: site ? 0 : index.count(search.catalogs) }], search));
      if (!site) return { candidates: rankWith(), published: 0 };

      const { listings, isCut } = (await import("./read-origin.ts")).readSite(site.documents, site.tokens);
      // What one agent had read is for this search alone, so that it cannot plant listings for the others.
      const own = new ListingIndex(":memory:");
      try {
        own.write(() => listings.map((listing) => own.put("origin", { listing }, 0)));
        return {
          candidates: rankWith({ index: own, holds: () => true, size: listings.length }),
          published: listings.length,
          isCut,
        };
      } finally {
        own.close();
      }
    },
  };
}

export default serveJobs(open);
