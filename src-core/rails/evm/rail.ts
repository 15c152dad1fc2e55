import { getAddress } from "viem";
import type { Rail } from "../rail.ts";
import { endingsByNonce } from "./abandoned.ts";
import { authorize } from "./authorize.ts";
import { connect } from "./connect.ts";
import { readMppOffer } from "./mpp-offer.ts";
import type { OfferDetail } from "./scheme.ts";
import { credentialOf } from "./schemes.ts";
import { signIn } from "./sign-in.ts";
import { readX402Offer } from "./x402-offer.ts";
import { zero } from "./zero.ts";

export const evm: Rail = {
  name: "evm",
  namespace: "eip155",
  takes: (terms) =>
    terms.protocol === "mpp" ? terms.challenge.method === "evm" : !/^solana/i.test(String(terms.accepted.network)),
  readOffer: (terms, tokens, now) =>
    terms.protocol === "mpp" ? readMppOffer(terms, tokens, now) : readX402Offer(terms, tokens),
  otherParties: ({ detail: { facilitator } }: { detail: OfferDetail }) => (facilitator ? [facilitator] : []),
  // Permit2's allowance and a permit's nonce change with each payment.
  readsFirst: ({ transfer }) => transfer === "permit2",
  authorize,
  credential: credentialOf,
  zero,
  signIn,
  showAddress: (address) => getAddress(address),
  readEndings: endingsByNonce(),
  connect,
};
