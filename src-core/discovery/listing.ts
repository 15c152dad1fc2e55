import type { ServiceText, ServiceView } from "../ipc/services.ts";
import { MAX_LISTED_OFFERS } from "../system/limits.ts";

/** A way to pay that one of the rails has accepted. */
export interface ListedOffer {
  scheme: "exact" | "upto";
  network: string;
  asset: string;
  /** Null where the listing does not say. */
  payTo: string | null;
  amountAtomic: string | null;
  /** The most that the network's fee takes on top, where the wallet is known to pay it. */
  maxFeeAtomic?: string;
  /** The same where the listing does not say who pays it. */
  possibleFeeAtomic?: string;
  /** The listing names only the token's address, and other networks have a token there too. */
  isGuess?: true;
  /** Null too for a token whose worth is read from the chain. */
  microUsd: number | null;
}

/** One service, as a catalog, its own site or a past purchase describes it. All of it has been checked and cut to size. */
export interface Listing {
  url: string;
  method: string | null;
  /** The domain that was registered for its host, so that a thousand subdomains count as one. */
  domain: string;
  text: ServiceText;
  tags: string;
  offers: ListedOffer[];
  /** For a listing that gives dollars and names no token. */
  dollars?: { microUsd: number; priceIs?: ServiceView["priceIs"] };
  /** Why none of the offers that it lists can be paid, in our words. */
  unpayable?: string;
  /** How many have paid it lately, if its catalog says. */
  payers: number;
  updatedAt: number;
  sources: ServiceView["sources"];
}

/** Listings with one place are of one service, unless they name different methods. */
export function placeOf({ url, text }: Listing): string {
  return text.tool === undefined ? url : `${url}#${text.tool}`;
}

export function isSameService(a: Listing, b: Listing): boolean {
  return placeOf(a) === placeOf(b) && (a.method ?? b.method) === (b.method ?? a.method);
}

const TRUST: readonly Listing["sources"][number][] = ["origin", "catalog", "purchases"];

function byAuthority(a: Listing, b: Listing): number {
  const rank = ({ sources }: Listing): number => TRUST.findIndex((source) => sources.includes(source));
  return rank(a) - rank(b) || b.updatedAt - a.updatedAt;
}

function fillIn(first: Listing, second: Listing): Listing {
  const isNew = ({ network, asset, scheme }: ListedOffer): boolean =>
    !first.offers.some((known) => known.network === network && known.asset === asset && known.scheme === scheme);
  const offers = first.dollars ? [] : [...first.offers, ...second.offers.filter(isNew)].slice(0, MAX_LISTED_OFFERS);
  const dollars = first.dollars ?? (offers.length === 0 ? second.dollars : undefined);
  return {
    ...first,
    method: first.method ?? second.method,
    text: { ...second.text, ...first.text },
    tags: first.tags || second.tags,
    offers,
    dollars,
    unpayable: offers.length > 0 || dollars ? undefined : (first.unpayable ?? second.unpayable),
    payers: Math.max(first.payers, second.payers),
    sources: [...new Set([...first.sources, ...second.sources])],
  };
}

/** The site's own word comes first, then the newest catalog's, then a purchase's. Each fills in what those before it lack. */
export function mergeListings(listings: readonly Listing[]): Listing {
  return listings.toSorted(byAuthority).reduce(fillIn);
}
