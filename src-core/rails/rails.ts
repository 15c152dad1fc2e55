import { plainName } from "../invoice/decode.ts";
import type { Flaw, Invoice, Offer, Terms } from "../invoice/offer.ts";
import { flaw, isFlaw } from "../invoice/offer.ts";
import { findNetwork, networkOf, type Token } from "../money/catalog.ts";
import { evm } from "./evm/rail.ts";
import type { ConnectedRail, Rail, RailDeps } from "./rail.ts";
import { solana } from "./solana/rail.ts";
import { tempo } from "./tempo/rail.ts";

const RAILS: readonly Rail[] = [evm, tempo, solana];

export function findRail(network: string): Rail | undefined {
  const listed = findNetwork(network);
  return RAILS.find(({ name, namespace }) => (listed ? name === listed.rail : network.startsWith(`${namespace}:`)));
}

/** For a network that is in the catalog. */
export function railOf(network: string): Rail {
  return findRail(network) as Rail;
}

/** Gives each network's rail, connected. */
export function connectRails(deps: RailDeps): (network: string) => ConnectedRail {
  const connected = new Map(RAILS.map((rail) => [rail, rail.connect(deps)]));
  return (network) => connected.get(railOf(network)) as ConnectedRail;
}

function readOffer(terms: Terms, tokens: readonly Token[], now: number): Offer | Flaw {
  const rail = RAILS.find((one) => one.takes(terms));
  if (rail) {
    const offer = rail.readOffer(terms, tokens, now);
    if (isFlaw(offer) || findRail(offer.token.network) === rail) return offer;
    return flaw(
      "unsupported_scheme",
      `Purser does not pay this kind of offer on ${networkOf(offer.token.network).name}.`,
    );
  }
  if (terms.protocol === "x402") return flaw("unsupported_network", "Purser does not know the offer's network.");
  const method = plainName(terms.challenge.method);
  return flaw(`unsupported_mpp_method_${method}`, `Purser does not pay the MPP method ${method}.`);
}

/** Has each entry of an invoice checked by its rail. */
export function readOffers(entries: (Terms | Flaw)[] | Flaw, tokens: readonly Token[], now: number): Invoice | Flaw {
  if (isFlaw(entries)) return entries;
  const invoice: Invoice = { offers: [], passedOver: [] };
  for (const [index, entry] of entries.entries()) {
    const offer = isFlaw(entry) ? entry : readOffer(entry, tokens, now);
    if (isFlaw(offer)) invoice.passedOver.push({ index, ...offer });
    else invoice.offers.push({ index, offer });
  }
  return invoice;
}
