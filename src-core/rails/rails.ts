import { plainName } from "../invoice/decode.ts";
import type { Flaw, Invoice, InvoiceEntry, Offer } from "../invoice/offer.ts";
import { flaw, isFlaw } from "../invoice/offer.ts";
import { isZero, type ZeroInvoice } from "../invoice/zero-invoice.ts";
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

function unknownKind(terms: InvoiceEntry): Flaw {
  if (terms.protocol === "x402") return flaw("unsupported_network", "Purser does not know the offer's network.");
  const method = plainName(terms.challenge.method);
  return flaw(`unsupported_mpp_method_${method}`, `Purser does not pay the MPP method ${method}.`);
}

/** A rail may read an offer whose network is another rail's. */
function checkRail(rail: Rail, network: string): Flaw | undefined {
  if (findRail(network) === rail) return undefined;
  return flaw("unsupported_scheme", `Purser does not pay this kind of offer on ${networkOf(network).name}.`);
}

function readOffer(terms: InvoiceEntry, tokens: readonly Token[], now: number): Offer | Flaw {
  if (isZero(terms)) return flaw("sign_in_only", "The offer is for $0, which is a sign-in and no payment.");
  const rail = RAILS.find((one) => one.takes(terms));
  if (!rail) return unknownKind(terms);
  const offer = rail.readOffer(terms, tokens, now);
  return isFlaw(offer) ? offer : (checkRail(rail, offer.token.network) ?? offer);
}

/** For terms that `isZero`. */
export function readZero(terms: InvoiceEntry, tokens: readonly Token[], now: number): ZeroInvoice | Flaw {
  const rail = RAILS.find((one) => one.takes(terms));
  if (!rail) return unknownKind(terms);
  if (!rail.zero) {
    return flaw(
      "unsupported_sign_in",
      `The invoice is for $0, which is a sign-in. On ${rail.name} it takes a transaction, and Purser signs none to sign in.`,
    );
  }
  const zero = rail.zero.read(terms, tokens, now);
  return isFlaw(zero) ? zero : (checkRail(rail, zero.network) ?? zero);
}

/** Has each entry of an invoice checked by its rail. */
export function readOffers(
  entries: (InvoiceEntry | Flaw)[] | Flaw,
  tokens: readonly Token[],
  now: number,
): Invoice | Flaw {
  if (isFlaw(entries)) return entries;
  const invoice: Invoice = { offers: [], passedOver: [] };
  for (const [index, entry] of entries.entries()) {
    const offer = isFlaw(entry) ? entry : readOffer(entry, tokens, now);
    if (isFlaw(offer)) invoice.passedOver.push({ index, ...offer });
    else invoice.offers.push({ index, offer });
  }
  return invoice;
}
