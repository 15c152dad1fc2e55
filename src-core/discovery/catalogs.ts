import { hash } from "node:crypto";
import { siteOf } from "../policy/hosts.ts";
import type { Policy } from "../policy/schema.ts";
import { waitAtMost } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import { CATALOG, CATALOG_PAGE, CATALOG_RETRY_MS, FIRST_READING_MS } from "../system/limits.ts";
import { MPP_CATALOG } from "../system/public-catalog.ts";
import { VERSION } from "../system/version.ts";
import { download, type Missed } from "./download.ts";
import { type IndexThreads, isDamage } from "./index-threads.ts";
import type { DiscoveryDeps } from "./on-demand.ts";
import { type CatalogState, isDue, type PageTally, readCatalog } from "./refresh.ts";

interface Catalog {
  url: string;
  /** Its name in the index. */
  source: string;
  host: string;
  state: CatalogState | undefined;
  refreshing?: Promise<void>;
  removed: AbortController;
}

/** The owner named this host, so it needs no entry in `allow` and may be private. `deny` still wins, and a redirect gets no such leave. */
function admitting(policy: Policy, url: URL): Policy {
  const { host, port } = siteOf(url);
  const own = { host, port, subdomains: false };
  const { allow, allowPrivateTargets: targets } = policy;
  return { ...policy, allow: [...allow, own], allowPrivateTargets: targets === true || [...(targets || []), own] };
}

/** A directory in MPP's form is one document, at the very URL that the policy gives. */
const DIRECTORY_PATH = /(\/api\/services\/?|\.json)$/;

function pageUrl(base: string, offset: number, limit: number): URL {
  const url = new URL(base);
  // People give the address of the page that they browsed.
  if (url.origin === new URL(MPP_CATALOG).origin) return new URL(MPP_CATALOG);
  if (DIRECTORY_PATH.test(url.pathname)) return url;
  url.pathname = url.pathname.replace(/(\/discovery\/resources)?\/?$/, "/discovery/resources");
  url.searchParams.set("limit", String(limit));
  url.searchParams.set("offset", String(offset));
  return url;
}

/** Keeps the index in step with the accepted policy's catalogs. What is fetched never depends on a query. */
export class Catalogs {
  readonly #deps: DiscoveryDeps;
  readonly #threads: IndexThreads;
  readonly #onDamage: () => void;
  #catalogs: Catalog[] = [];
  /** The list that `#catalogs` was made from. */
  #followed: string | undefined;

  constructor(deps: DiscoveryDeps, threads: IndexThreads, onDamage: () => void) {
    this.#deps = deps;
    this.#threads = threads;
    this.#onDamage = onDamage;
  }

  get sources(): string[] {
    return this.#catalogs.map(({ source }) => source);
  }

  /** Takes up a change of the policy, and starts each refresh that is due. The caller lets only one of these run at a time. */
  async follow(forSearch: boolean): Promise<void> {
    const { catalogs, tokens, clock, rules } = this.#deps;
    const urls = [...new Set(catalogs())];
    if (urls.join(" ") !== this.#followed) {
      await this.#drop(this.#catalogs.filter(({ url }) => !urls.includes(url)));
      const sources = urls.map((url) => hash("sha256", url).slice(0, 16));
      const states = await this.#threads.run(forSearch ? "searcher" : "writer", "keepOnly", sources);
      this.#catalogs = urls.map(
        (url, at) =>
          this.#catalogs.find((known) => known.url === url) ?? {
            ...{ url, source: sources[at] as string, state: states[at] },
            ...{ host: siteOf(new URL(url)).host, removed: new AbortController() },
          },
      );
      this.#followed = urls.join(" ");
    }
    // With a policy that cannot be read, nobody knows which hosts are denied.
    if (this.#catalogs.length === 0 || "code" in rules()) return;
    const stamp = hash("sha256", VERSION + JSON.stringify(tokens())).slice(0, 16);
    for (const catalog of this.#catalogs) {
      const isWanted = forSearch && catalog.state?.readAt === null;
      const retryMs = isWanted ? CATALOG_RETRY_MS.wanted : CATALOG_RETRY_MS.alone;
      if (catalog.refreshing || !isDue(catalog.state, stamp, clock.now(), retryMs)) continue;
      catalog.refreshing = this.#refresh(catalog, stamp).finally(() => {
        catalog.refreshing = undefined;
      });
    }
  }

  /** A search waits a while for a catalog that has never been tried, and for no other. */
  async firstReadings(): Promise<void> {
    const first = this.#catalogs.flatMap(({ state, refreshing }) => (state ? [] : (refreshing ?? [])));
    if (first.length > 0) await waitAtMost(this.#deps.clock, FIRST_READING_MS, Promise.all(first));
  }

  warnings(): string[] {
    return this.#catalogs.flatMap(({ host, state }) => {
      if (!state) return `The catalog at ${host} has not been read to its end yet. Search again in a minute for more.`;
      if (state.problem === null) return [];
      const kept =
        state.readAt === null ? "" : ` Its listings of ${new Date(state.readAt).toISOString().slice(0, 10)} are kept.`;
      return `The catalog at ${host} could not be read in full. ${state.problem}${kept}`;
    });
  }

  /** Ends every refresh, and forgets all that the index was known to hold. */
  async stop(): Promise<void> {
    this.#followed = undefined;
    await this.#drop(this.#catalogs);
  }

  async #drop(catalogs: Catalog[]): Promise<void> {
    this.#catalogs = this.#catalogs.filter((catalog) => !catalogs.includes(catalog));
    for (const { removed } of catalogs) removed.abort();
    await Promise.all(catalogs.map(({ refreshing }) => refreshing));
  }

  async #readPage(catalog: Catalog, startedAt: number, url: URL): Promise<PageTally | Missed> {
    const rules = this.#deps.rules();
    if ("code" in rules) return { ...rules, status: null };
    const policies = rules.policies.map((policy) => admitting(policy, url));
    const page = await download(this.#deps, {
      url: url.href,
      policies,
      bounds: CATALOG_PAGE,
      signal: catalog.removed.signal,
    });
    if ("code" in page) return page;
    const tally = await this.#threads.run("writer", "addPage", catalog.source, startedAt, page.bytes, rules.tokens);
    return (
      tally ?? { code: "http_error", message: "A page was not JSON with a list of `items` or `services`.", status: 200 }
    );
  }

  async #refresh(catalog: Catalog, stamp: string): Promise<void> {
    const { clock, log } = this.#deps;
    const { signal } = catalog.removed;
    const triedAt = clock.now();
    const failed = (problem: string): CatalogState => ({
      triedAt,
      stamp,
      problem,
      readAt: catalog.state?.readAt ?? null,
    });
    const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
    try {
      const { problem, added } = await readCatalog({
        signal,
        read: (offset, limit) => this.#readPage(catalog, triedAt, pageUrl(catalog.url, offset, limit)),
        pause(retryAt = 0) {
          const { least, most } = CATALOG_PAGE.pauseMs;
          return waitAtMost(clock, Math.min(most, Math.max(least, retryAt - clock.now())), stopped);
        },
      });
      if (signal.aborted) return;
      const state = problem === null ? { triedAt, stamp, problem, readAt: triedAt } : failed(problem);
      // A listing that was not seen may have been on a page that was missed.
      const since = problem === null ? triedAt : triedAt - CATALOG.unseenMs;
      const keep: [number, number] | undefined = problem === null || added > 0 ? [since, triedAt] : undefined;
      await this.#threads.run("writer", "endRefresh", catalog.source, state, keep);
      catalog.state = state;
    } catch (error) {
      catalog.state = failed(messageOf(error));
      if (isDamage(error)) this.#onDamage();
    }
    if (catalog.state?.problem)
      log(`The catalog at ${catalog.host} could not be read in full. ${catalog.state.problem}`);
  }
}
