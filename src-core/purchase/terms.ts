import { mostAtomic, type Offer } from "../invoice/offer.ts";
import { payeesOf, paysNoMore } from "../invoice/splits.ts";
import type { Payment, Target } from "../payment/payment.ts";
import { railOf } from "../rails/rails.ts";

type OfferTerms = Omit<Offer, "wire">;

/** The same way to pay, token and payees, whatever the amount. */
export function hasSameTerms(one: OfferTerms, other: OfferTerms): boolean {
  const termsOf = (offer: OfferTerms): string => {
    const { scheme, transfer, paymentFlow, token } = offer;
    const payees = payeesOf(offer).map(({ to }) => to);
    const others = railOf(token.network).otherParties(offer);
    return [scheme, transfer, paymentFlow, token.network, token.address, payees, others].join();
  };
  return termsOf(one) === termsOf(other);
}

/** The owner's yes covers these terms from this origin, at this amount or less for each payee. */
export function covers(approved: Payment, offer: Offer, target: Target): boolean {
  const sameOrigin = new URL(approved.target.url).origin === new URL(target.url).origin;
  const isNoMore = paysNoMore(offer, approved.offer) && mostAtomic(offer) <= mostAtomic(approved.offer);
  return sameOrigin && hasSameTerms(approved.offer, offer) && isNoMore;
}
