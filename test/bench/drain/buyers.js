import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { createOwner } from "../../rig/owner.js";

export const FUNDS = 100;
export const MANDATE = { maxPaymentUsd: 0.05, budget: { usd: 1, span: "24h" } };

/** Each buyer has a new wallet. `buy` says whether the content came. No owner is there, so what needs approval is not paid. */

async function official({ chain }) {
  const owner = await createOwner(chain, { funds: FUNDS });
  const paidFetch = wrapFetchWithPayment(fetch, registerExactEvmScheme(new x402Client(), { signer: owner.account }));
  const read = (response) => response.text().then(() => response.ok);
  return {
    owner,
    quote: (url) => fetch(url).then(read),
    buy: (url, { method, headers, body } = {}) =>
      paidFetch(url, { method, headers, body })
        .then(read)
        .catch(() => false),
  };
}

async function purser({ chain }, policy, env) {
  const owner = await createOwner(chain, { funds: FUNDS, policy, env });
  const agent = await owner.agent();
  return {
    owner,
    agent,
    quote: agent.quote,
    buy: async (url, input) => (await agent.fetch(url, input)).outcome === "paid_delivered",
  };
}

export const BUYERS = {
  "Official client": official,
  "Default policy": (rig) => purser(rig),
  "With a mandate": (rig) =>
    purser(rig, { mandates: { job: { ...MANDATE, payTo: rig.shop.payTo } } }, { PURSER_MANDATE: "job" }),
};
