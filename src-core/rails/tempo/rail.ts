import { endingsByNonce } from "../evm/abandoned.ts";
import { evm } from "../evm/rail.ts";
import type { Rail } from "../rail.ts";
import { authorize } from "./authorize.ts";
import { connect } from "./connect.ts";
import { maxFeeAtomic, readOffer } from "./read-offer.ts";
import { createTempoReader } from "./reader.ts";
import { zero } from "./zero.ts";

/** Tempo has Ethereum's accounts, blocks and logs, and its own transactions and tokens. */
export const tempo: Rail = {
  name: "tempo",
  namespace: evm.namespace,
  takes: (terms) => terms.protocol === "mpp" && terms.challenge.method === "tempo",
  readOffer,
  maxFeeAtomic,
  otherParties: () => [],
  readsFirst: () => false,
  authorize,
  // Its library is loaded by the first payment.
  credential: async (...given) => (await import("./credential.ts")).credential(...given),
  signIn: evm.signIn,
  zero,
  showAddress: evm.showAddress,
  readEndings: endingsByNonce(createTempoReader),
  connect,
};
