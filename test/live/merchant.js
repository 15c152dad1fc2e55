import { createServer } from "node:http";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import express from "express";
import { EnvHttpProxyAgent, setGlobalDispatcher } from "undici";
import { getAddress } from "viem";
import { listen } from "../rig/listen.js";
import { check } from "./wait.js";

/**
 * The official middleware on loopback, selling `{ name: { amount, seconds, failures } }` at `/name`. An item's handler fails
 * `failures` times, and the middleware then settles nothing. `nonces` has the payments that each item was sent.
 */
export async function startMerchant({ network, token, facilitator }, payTo, items) {
  // The official client uses Node's fetch, which by itself ignores the proxy that Purser obeys.
  const noProxy = `localhost,127.0.0.1,${process.env.no_proxy ?? process.env.NO_PROXY ?? ""}`;
  setGlobalDispatcher(new EnvHttpProxyAgent({ noProxy }));
  const client = new HTTPFacilitatorClient({ url: facilitator });
  // Left to the middleware, a facilitator's fault would be printed in its own words, or end the process.
  const { kinds } = await client.getSupported();
  check(
    kinds.some((kind) => kind.network === network.id),
    `The facilitator does not serve ${network.name}.`,
  );
  const server = new x402ResourceServer(client).register(network.id, new ExactEvmScheme());
  await server.initialize();

  const app = express();
  const nonces = {};
  for (const [name, { amount, seconds = 300, failures = 0 }] of Object.entries(items)) {
    const extra = { name: token.name, version: token.version };
    const price = { amount: String(amount), asset: getAddress(token.address), extra };
    const route = { accepts: { scheme: "exact", network: network.id, payTo, price, maxTimeoutSeconds: seconds } };
    let served = 0;
    nonces[name] = new Set();
    const note = ({ headers }, _, next) => {
      const payment = headers["payment-signature"];
      if (payment) nonces[name].add(JSON.parse(Buffer.from(payment, "base64")).payload.authorization.nonce);
      next();
    };
    const charge = paymentMiddleware({ [`GET /${name}`]: route }, server, undefined, undefined, false);
    app.get(`/${name}`, note, charge, (_, response) => response.status(served++ < failures ? 500 : 200).json({ name }));
  }
  return { ...(await listen(createServer(app))), nonces };
}
