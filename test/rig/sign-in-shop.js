import { createServer } from "node:http";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import {
  createSIWxResourceServerExtension,
  declareSIWxExtension,
  InMemorySIWxStorage,
} from "@x402/extensions/sign-in-with-x";
import express from "express";
import { listen } from "./listen.js";
import { randomAddress } from "./shop.js";

/** A shop on the official middleware with the official Sign-In-With-X extension. It closes with `owner`. */
export async function startSignInShop({ chain: { network }, facilitator }, owner) {
  const app = express();
  const shop = { ...(await listen(createServer(app))), admitted: [] };
  owner.onClose(shop.stop);
  const extension = createSIWxResourceServerExtension({
    storage: new InMemorySIWxStorage(),
    origin: shop.url,
    onEvent: ({ type, address }) => type === "access_granted" && shop.admitted.push(address),
  });
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitator.url }))
    .register(network, new ExactEvmScheme())
    .registerExtension(extension);
  const accepts = { scheme: "exact", price: "$0.01", network, payTo: randomAddress() };
  const signInOnly = { accepts: [], extensions: declareSIWxExtension({ network }) };
  const routes = {
    "GET /articles/*": {
      accepts,
      extensions: declareSIWxExtension({ statement: "Sign in to read it again", expirationSeconds: 300 }),
    },
    "GET /account": signInOnly,
    "POST /jobs": { accepts },
    "GET /jobs/7": signInOnly,
  };
  app.use(paymentMiddleware(routes, server));
  app.get("/articles/:name", ({ params }, response) => response.send(`article ${params.name}`));
  app.get("/account", (_, response) => response.send("your account"));
  app.post("/jobs", (_, response) => response.status(202).location("/jobs/7").end());
  app.get("/jobs/7", (_, response) => response.send("the result"));
  return shop;
}
