import { randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { UptoEvmScheme } from "@x402/evm/upto/server";
import { paymentMiddleware, setSettlementOverrides, x402ResourceServer } from "@x402/express";
import {
  declareEip2612GasSponsoringExtension,
  declarePaymentIdentifierExtension,
  extractPaymentIdentifier,
} from "@x402/extensions";
import express from "express";
import { Mppx } from "mppx/express";
import { evm } from "mppx/server";
import { getAddress, parseUnits } from "viem";
import { listen } from "./listen.js";

const fromBase64 = (header) => JSON.parse(Buffer.from(header, "base64"));

export function randomAddress() {
  return getAddress(`0x${randomBytes(20).toString("hex")}`);
}

/** The v1 merchant package is very large, so this is its few lines over the official facilitator. */
function v1Route({ slug, tokens: { USDC } }, facilitator, payTo) {
  return async (request, response) => {
    const requirements = {
      scheme: "exact",
      network: slug,
      maxAmountRequired: "10000",
      resource: `http://${request.headers.host}${request.originalUrl}`,
      description: "Tide table, by x402 v1",
      mimeType: "application/json",
      payTo,
      maxTimeoutSeconds: 60,
      asset: USDC.address,
      extra: { name: USDC.name, version: USDC.version },
    };
    const ask = (error) => response.status(402).json({ x402Version: 1, error, accepts: [requirements] });
    if (!request.headers["x-payment"]) return ask("X-PAYMENT header is required");
    const payment = fromBase64(request.headers["x-payment"]);
    const { isValid, invalidReason } = await facilitator.verify(payment, requirements);
    if (!isValid) return ask(invalidReason);
    const settlement = await facilitator.settle(payment, requirements);
    if (!settlement.success) return ask(settlement.errorReason);
    response
      .set("x-payment-response", Buffer.from(JSON.stringify(settlement)).toString("base64"))
      .json({ highTide: "06:42" });
  };
}

/** A small shop on the official x402 middleware and the real mppx server. `?usd=` sets a price where a route has none. */
export async function startShop(chain, facilitatorUrl) {
  const { network, tokens } = chain;
  const payTo = randomAddress();
  // Always with its URL: the default is a public facilitator.
  const facilitator = new HTTPFacilitatorClient({ url: facilitatorUrl });
  const server = new x402ResourceServer(facilitator)
    .register(network, new ExactEvmScheme())
    .register(network, new UptoEvmScheme());
  const asked = ({ adapter }) => `$${adapter.getQueryParam("usd") ?? "0.01"}`;
  const route = (description, price, { scheme = "exact", extensions, ...more } = {}) => ({
    accepts: { scheme, price, network, payTo, ...more },
    description,
    mimeType: "application/json",
    extensions,
  });
  const { name, version } = tokens.USDC;
  const byPermit2 = {
    amount: "10000",
    asset: tokens.USDC.address,
    extra: { name, version, assetTransferMethod: "permit2" },
  };
  const routes = {
    "GET /tides": route("Today's tide table", "$0.01"),
    "GET /forecast": route("Ten-day marine forecast", "$0.25"),
    "/item": route("An item", asked),
    "GET /broken": route("An item whose handler fails", "$0.01", { maxTimeoutSeconds: 10 }),
    "GET /upfront": route("An item that is paid for first", asked, { extra: { paymentFlow: "upfront" } }),
    "GET /identified": route("An item that wants a payment id", "$0.01", {
      extensions: { "payment-identifier": declarePaymentIdentifierExtension(true) },
    }),
    "GET /metered": route("Metered", "$0.10", { scheme: "upto", maxTimeoutSeconds: 12 }),
    "GET /metered-gasless": route("Metered, with a permit", "$0.10", {
      scheme: "upto",
      maxTimeoutSeconds: 12,
      extensions: declareEip2612GasSponsoringExtension(),
    }),
    "GET /permit2": route("Exact, through Permit2", byPermit2, { extensions: declareEip2612GasSponsoringExtension() }),
  };
  const charge = evm.charge({
    currency: tokens.USDC.address,
    chainId: chain.chainId,
    decimals: 6,
    authorization: { name, version },
    recipient: payTo,
    x402: { facilitator: facilitatorUrl },
  });
  const mppx = Mppx.create({ methods: [charge], secretKey: randomBytes(32).toString("hex") });

  const app = express();
  app.get("/free", (_, response) => response.json({ free: true }));
  app.get("/v1/tides", v1Route(chain, facilitator, payTo));
  app.get("/mpp", mppx.evm.charge({ amount: "0.01", description: "Marées 潮汐表" }), (_, response) =>
    response.json({ paidBy: "mpp" }),
  );
  app.use(paymentMiddleware(routes, server));
  app.get("/tides", (_, response) => response.json({ highTide: "06:42", lowTide: "12:58" }));
  app.get("/forecast", (_, response) => response.json({ wind: "SW 4", sea: "moderate" }));
  app.all("/item", express.text({ type: "*/*" }), ({ method, query, body }, response) =>
    response.json({ method, query, body }),
  );
  app.get("/broken", (_, response) => response.status(500).json({ error: "the handler failed" }));
  app.get("/identified", ({ headers }, response) =>
    response.json({ id: extractPaymentIdentifier(fromBase64(headers["payment-signature"])) }),
  );
  app.get("/upfront", (_, response) => response.json({ paid: "first" }));
  app.get("/permit2", (_, response) => response.json({ paidBy: "permit2" }));
  app.get(["/metered", "/metered-gasless"], ({ query }, response) => {
    setSettlementOverrides(response, { amount: String(parseUnits(query.used, 6)) });
    response.json({ used: query.used });
  });
  return { ...(await listen(createServer(app))), payTo };
}
