import type { Observer } from "../observer.ts";
import type { ConnectedRail, Rail, RailDeps } from "../rail.ts";
import { authorize } from "./authorize.ts";
import { checkedBalance, nextBlock } from "./cursor.ts";
import { traceOf } from "./detail.ts";
import { readOffer } from "./offer.ts";
import { signIn } from "./sign-in.ts";

/** Solana's libraries load when a Solana network is first read, so a core that has none enabled never holds them. */
function connect(deps: RailDeps): ConnectedRail {
  let loading: Promise<ConnectedRail> | undefined;
  const load = (): Promise<ConnectedRail> => (loading ??= import("./connect.ts").then(({ connect }) => connect(deps)));
  return {
    observer(network, payer) {
      let observer: Promise<Observer> | undefined;
      return {
        async observe(open, cursor) {
          observer ??= load().then((rail) => rail.observer(network, payer));
          return (await observer).observe(open, cursor);
        },
        nextBlock,
      };
    },
    balances: async (...given) => (await load()).balances(...given),
    checkPayees: async (offer) => (await load()).checkPayees?.(offer),
    audit: async (...given) => (await load()).audit(...given),
    history: { checked: checkedBalance, findArrivals: async (search) => (await load()).history.findArrivals(search) },
    withdrawer: {
      readDestination: async (...given) => (await load()).withdrawer.readDestination(...given),
      route: async (...given) => (await load()).withdrawer.route(...given),
      routeGas: async (...given) => (await load()).withdrawer.routeGas(...given),
      advance: async (...given) => (await load()).withdrawer.advance(...given),
      passOn: async (...given) => (await load()).withdrawer.passOn?.(...given),
      expires: true,
      excludes: () => false,
    },
  };
}

export const solana: Rail = {
  name: "solana",
  namespace: "solana",
  takes: (terms) =>
    terms.protocol === "mpp" ? terms.challenge.method === "solana" : /^\s*solana/i.test(String(terms.accepted.network)),
  readOffer,
  // The fee payer can only land the transaction as it was signed, and a facilitator names another of its own each time.
  otherParties: () => [],
  // A blockhash from the last idle pass could have only seconds left.
  readsFirst: () => true,
  authorize,
  async credential(offer, authorization, sign) {
    const { compilePayment, signAs } = await import("./transaction.ts");
    const { payer } = authorization;
    const { wire } = await signAs(payer, await compilePayment(offer, authorization), sign);
    return { payload: { ...(offer.wire.format === "mpp" && { type: "transaction" }), transaction: wire }, payer };
  },
  signIn,
  showAddress: (address) => address,
  traceOf,
  readEndings: async (...given) => (await import("./abandoned.ts")).readEndings(...given),
  connect,
};
