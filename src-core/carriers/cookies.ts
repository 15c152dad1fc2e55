import { LRUCache } from "lru-cache";
import type { Cookie } from "tough-cookie";
import type { Clock } from "../system/clock.ts";
import { COOKIES } from "../system/limits.ts";

interface Held {
  cookie: Cookie;
  /** As the merchant wrote it. */
  line: string;
  /** Where it was set. */
  from: URL;
  expiresAt: number;
}

/** It brings the list of public suffixes with it, so it is loaded only once a merchant has set a cookie. */
const library = (): Promise<typeof import("tough-cookie")> => import("tough-cookie");

/** A URL leaves out both 80 and 443, so the scheme has to agree too. */
function isSamePort(a: URL, b: URL): boolean {
  return a.port === b.port && a.protocol === b.protocol;
}

function isSameCookie({ cookie: a, from }: Held, { cookie: b, from: other }: Held): boolean {
  return a.key === b.key && a.domain === b.domain && a.path === b.path && isSamePort(from, other);
}

/** A cookie replaces the one of its name, and the oldest make way. One that has expired stays, so that it goes on replacing. */
function merged(older: readonly Held[], newer: readonly Held[]): Held[] {
  const all = newer.reduce((kept, one) => [...kept.filter((old) => !isSameCookie(old, one)), one], [...older]);
  let room = COOKIES.jarBytes;
  const lastLeftOut = all.findLastIndex(({ line }) => {
    room -= line.length + COOKIES.overheadBytes;
    return room < 0;
  });
  return all.slice(lastLeftOut + 1);
}

/** Those that a browser would send to a URL. Unlike a browser it keeps ports apart, since each may be another merchant. */
async function sentTo(all: readonly Held[], url: URL, now: number, allPaths = false): Promise<Held[]> {
  const live = all.filter(({ from, expiresAt }) => isSamePort(from, url) && expiresAt > now);
  if (live.length === 0) return [];
  const jar = new (await library()).CookieJar();
  for (const { cookie } of live) await jar.store.putCookie(cookie);
  // Left to itself the library would count Max-Age from the last use. It throws on a host that can have no cookies.
  const chosen = await jar.getCookies(url, { expire: false, allPaths, sort: true }).catch(() => []);
  return chosen.map((cookie) => live.find((held) => held.cookie === cookie) as Held);
}

/**
 * The cookies of one purchase. A model's purchase has a holder, its connection with its credentials, from whose passes
 * it borrows while it is still unpaid. From then on it sends only what it has, so every try at a payment is the same person's.
 */
export class Jar {
  readonly #jars: Jars;
  readonly #holder: string | null;
  readonly #passes: readonly Held[];
  #borrowed: Held[] = [];
  #own: Held[] = [];
  /** Set since the holder was last given any. */
  #unshared: Held[] = [];

  constructor(jars: Jars, holder: string | null, earlier?: Jar) {
    this.#jars = jars;
    this.#holder = holder;
    this.#passes = earlier || holder === null ? [] : jars.passesOf(holder);
    if (!earlier) return;
    [this.#borrowed, this.#own, this.#unshared] = [earlier.#borrowed, earlier.#own, earlier.#unshared];
    // What the merchant adds to one person's cookies stays that person's, whoever sends the payment again.
    if (earlier.isPersonal) this.#holder = earlier.#holder;
  }

  get isEmpty(): boolean {
    return this.#own.length === 0 && !this.isPersonal;
  }

  /** It has cookies from its holder's earlier calls, which may say who is asking. */
  get isPersonal(): boolean {
    return this.#borrowed.length > 0;
  }

  get mayBorrow(): boolean {
    return this.#passes.length > 0;
  }

  /** Takes the holder's passes for all of a site, since the payment may be redirected within it. */
  async borrow(url: URL): Promise<void> {
    this.#borrowed = merged(this.#borrowed, await sentTo(this.#passes, url, this.#jars.now(), true));
  }

  /** The Cookie header for a URL. Of the caller's own cookies, one that the merchant has since replaced is left out. */
  async header(url: URL, given = ""): Promise<string> {
    const cookies = (await sentTo(merged(this.#borrowed, this.#own), url, this.#jars.now())).map(
      ({ cookie }) => cookie,
    );
    if (cookies.length === 0) return given;
    const others = given.split(/;\s*/).filter((pair) => pair && !cookies.some(({ key }) => pair.startsWith(`${key}=`)));
    return [...others, ...cookies.map((cookie) => cookie.cookieString())].join("; ");
  }

  /** `setCookie` has a line for each cookie. One that a browser would refuse is left. */
  async take(url: URL, setCookie: string): Promise<void> {
    const [jar, now, from] = [new (await library()).CookieJar(), this.#jars.now(), new URL(url.origin)];
    const taken: Held[] = [];
    for (const line of setCookie.split("\n", COOKIES.perResponse)) {
      if (line.length > COOKIES.cookieBytes) continue;
      // A slice would keep the whole header in memory.
      const copy = structuredClone(line);
      const cookie = await jar.setCookie(copy, url, { ignoreError: true }).catch(() => undefined);
      if (!cookie || (cookie.path?.length ?? 0) > COOKIES.pathBytes) continue;
      taken.push({ cookie, line: copy, from, expiresAt: cookie.expiryTime(new Date(now)) ?? Infinity });
    }
    [this.#own, this.#unshared] = [merged(this.#own, taken), merged(this.#unshared, taken)];
  }

  /** Gives the holder what was set since the last time, for its later calls. */
  share(): void {
    if (this.#holder !== null && this.#unshared.length > 0) this.#jars.addPasses(this.#holder, this.#unshared);
    this.#unshared = [];
  }

  /** A caller that keeps its own cookies sees only the last response. These are the ones that its origin set on the way there. */
  missedBy(url: URL, setCookie = ""): string[] {
    if (this.#holder !== null) return [];
    const shown = setCookie.split("\n");
    return this.#own.flatMap(({ from, line }) => (from.origin === url.origin && !shown.includes(line) ? line : []));
  }
}

/** All cookies. They are in memory alone, and are no part of what makes two calls the same request. */
export class Jars {
  readonly now: Clock["now"];
  readonly #byHolder = new LRUCache<string, readonly Held[]>({ max: COOKIES.jars });
  readonly #byPayment = new LRUCache<string, Jar>({ max: COOKIES.jars });

  constructor(clock: Clock) {
    this.now = () => clock.now();
  }

  /** A jar for a new purchase, or one that goes on from an earlier call's. */
  open(holder: string | null, earlier?: Jar): Jar {
    return new Jar(this, holder, earlier);
  }

  /** Empty if the payment had no cookies, or they have been forgotten. */
  ofPayment(paymentId: string): Jar {
    return this.#byPayment.peek(paymentId) ?? this.open(null);
  }

  /** For the call that sends this payment next. It replaces the jar of the call that asked for approval, even if it is empty. */
  keepFor(paymentId: string, jar: Jar): void {
    if (jar.isEmpty) this.#byPayment.delete(paymentId);
    else this.#byPayment.set(paymentId, jar);
  }

  passesOf(holder: string): readonly Held[] {
    return this.#byHolder.get(holder) ?? [];
  }

  addPasses(holder: string, cookies: readonly Held[]): void {
    const live = merged(this.passesOf(holder), cookies).filter(({ expiresAt }) => expiresAt > this.now());
    this.#byHolder.set(holder, live);
  }
}
