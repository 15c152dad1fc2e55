import type { Refusal } from "../policy/refusal.ts";
import { admitUnblocked } from "../purchase/facts.ts";
import { UserError } from "../system/errors.ts";
import { MAX_ORIGIN_LISTINGS, ORIGIN_DOCUMENT, ORIGIN_READINGS } from "../system/limits.ts";
import { Semaphore } from "../system/semaphore.ts";
import { Catalogs } from "./catalogs.ts";
import { download, type Missed } from "./download.ts";
import type { Ranked } from "./index-thread.ts";
import { IndexThreads, isDamage } from "./index-threads.ts";
import type { DiscoveryDeps } from "./on-demand.ts";
import type { Search } from "./rank.ts";
import type { SiteDocument } from "./read-origin.ts";

/** All are asked for each time, and no service is called, so a site learns nothing of the query. */
const SITE_DOCUMENTS = ["/openapi.json", "/.well-known/openapi.json", "/.well-known/x402", "/.well-known/x402.json"];

export interface Found extends Ranked {
  warnings: string[];
}

export type Question = Omit<Search, "catalogs">;

/** Finds services in the policy's catalogs, in past purchases, and at one site. */
export class Discovery {
  readonly #deps: DiscoveryDeps;
  readonly #threads: IndexThreads;
  readonly #catalogs: Catalogs;
  readonly #readings = new Semaphore(ORIGIN_READINGS);
  readonly #stopping = new AbortController();
  #turn: Promise<unknown> = Promise.resolve();
  #isDamaged = false;

  constructor(deps: DiscoveryDeps) {
    this.#deps = deps;
    this.#threads = new IndexThreads(deps.script, deps.paths);
    this.#catalogs = new Catalogs(deps, this.#threads, () => {
      this.#isDamaged = true;
    });
  }

  /** Starts whatever the policy and the time call for. */
  follow(): Promise<void> {
    return this.#mending(() => this.#follow(false));
  }

  /** A refusal means that the policy does not let the origin be contacted. */
  async find(question: Question, agent: string, signal: AbortSignal): Promise<Found | Refusal> {
    if (question.origin === undefined) return this.#search(question);
    const place = this.#readings.tryTake(agent, 1);
    if (!place) throw new UserError("Too many sites are being read at once. Try again when some searches have ended.");
    try {
      const answers = await this.#readSite(question.origin, AbortSignal.any([signal, this.#stopping.signal]));
      const documents = answers.filter((answer): answer is SiteDocument => "bytes" in answer);
      const missed = answers.filter((answer): answer is Missed => "code" in answer);
      const barred = missed.every(
        ({ rule, status }) => status === null && rule !== undefined && !rule.startsWith("timeouts"),
      );
      if (documents.length === 0 && barred) return missed[0] as Missed;
      const found = await this.#search(question, documents);
      // A site that has only one of the documents is as it should be.
      const faults = missed.filter(({ status }) => status !== 404 && (found.published === 0 || status === 200));
      const warnings = [...new Set(faults.map(({ message }) => message))];
      if (found.isCut) {
        const most = MAX_ORIGIN_LISTINGS.toLocaleString("en-US");
        warnings.push(`The site lists more than ${most} services, and only the first ${most} were searched.`);
      }
      return { ...found, warnings };
    } finally {
      place.release();
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#turn;
    await this.#catalogs.stop();
    await this.#threads.close();
  }

  async #readSite(origin: string, signal: AbortSignal): Promise<(SiteDocument | Missed)[]> {
    const rules = this.#deps.rules();
    if ("code" in rules) return [{ rule: "policy", ...rules, status: null }];
    const { policies } = rules;
    const admit = admitUnblocked(this.#deps, policies);
    return Promise.all(
      SITE_DOCUMENTS.map((path) =>
        download(this.#deps, { url: origin + path, policies, admit, signal, bounds: ORIGIN_DOCUMENT }),
      ),
    );
  }

  #search(question: Question, documents?: SiteDocument[]): Promise<Found> {
    return this.#mending(async () => {
      await this.#follow(true);
      if (!documents) await this.#catalogs.firstReadings();
      if (this.#stopping.signal.aborted) throw new UserError("Purser's core is stopping. Repeat the same call.");
      const search = { ...question, catalogs: this.#catalogs.sources };
      const ranked = await this.#threads.run(
        "searcher",
        "search",
        search,
        documents && { documents, tokens: this.#deps.tokens() },
      );
      return { ...ranked, warnings: this.#catalogs.warnings() };
    });
  }

  /** In turns, since two threads must not both make the file, nor one use it while it is thrown away. */
  #follow(forSearch: boolean): Promise<void> {
    const work = this.#turn.then(async () => {
      if (this.#stopping.signal.aborted) return;
      if (this.#isDamaged || !this.#threads.exists) {
        this.#isDamaged = false;
        await this.#catalogs.stop();
        await this.#threads.discard();
      }
      await this.#catalogs.follow(forSearch);
    });
    this.#turn = work.catch(() => {});
    return work;
  }

  /** The index holds nothing that cannot be read again, so a damaged one is started afresh. */
  async #mending<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!isDamage(error)) throw error;
      this.#isDamaged = true;
      return work();
    }
  }
}
