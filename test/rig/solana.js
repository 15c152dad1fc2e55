import { createServer } from "node:http";
import { getBase58Decoder, getBase58Encoder } from "@solana/kit";
import { x402Facilitator } from "@x402/core/facilitator";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import {
  createSIWxResourceServerExtension,
  declareSIWxExtension,
  InMemorySIWxStorage,
} from "@x402/extensions/sign-in-with-x";
import { toFacilitatorSvmSigner } from "@x402/svm";
import { ExactSvmScheme as FacilitatorScheme } from "@x402/svm/exact/facilitator";
import { ExactSvmScheme as ServerScheme } from "@x402/svm/exact/server";
import { ExactSvmSchemeV1 } from "@x402/svm/exact/v1/facilitator";
import express from "express";
import { generatePrivateKey } from "viem/accounts";
import { exportSecondKey } from "../../src-core/wallet/second-key.ts";
import { listen } from "./listen.js";
import { startMerchant } from "./merchant.js";
import { createOwner, usdc } from "./owner.js";
import { startSolanaChain } from "./solana-chain.js";

export { randomSolanaAddress, startSolanaChain } from "./solana-chain.js";

/** The official facilitator, settling on the rig's chain. */
export async function startSolanaFacilitator({ operator, url, network, slug }) {
  const signer = toFacilitatorSvmSigner(operator, { defaultRpcUrl: url });
  const facilitator = new x402Facilitator()
    .register(network, new FacilitatorScheme(signer))
    .registerV1(slug, new ExactSvmSchemeV1(signer));
  const app = express().use(express.json());
  app.get("/supported", (_, response) => response.json(facilitator.getSupported()));
  for (const action of ["verify", "settle"]) {
    app.post(`/${action}`, async ({ body }, response) =>
      response.json(await facilitator[action](body.paymentPayload, body.paymentRequirements)),
    );
  }
  return listen(createServer(app));
}

/** A shop on the official middleware. Everything costs a cent: `/item`, `/memo`, `/articles/*` with sign-in, and `/v1`. */
export async function startSolanaShop(chain, facilitatorUrl) {
  const { network } = chain;
  const app = express();
  const shop = { ...(await listen(createServer(app))), payTo: await chain.payee(), admitted: [] };
  const facilitator = new HTTPFacilitatorClient({ url: facilitatorUrl });
  const signIn = createSIWxResourceServerExtension({
    storage: new InMemorySIWxStorage(),
    origin: shop.url,
    onEvent: ({ type, address }) => type === "access_granted" && shop.admitted.push(address),
  });
  const server = new x402ResourceServer(facilitator).register(network, new ServerScheme()).registerExtension(signIn);
  const accepts = { scheme: "exact", price: "$0.01", network, payTo: shop.payTo };
  const routes = {
    "GET /item": { accepts },
    "GET /memo": { accepts: { ...accepts, extra: { memo: "order 66" } } },
    "GET /articles/*": { accepts, extensions: declareSIWxExtension({ statement: "Sign in to read it again" }) },
  };
  app.use(paymentMiddleware(routes, server));
  app.get(["/item", "/memo"], (_, response) => response.send("the item"));
  app.get("/articles/:name", ({ params }, response) => response.send(`article ${params.name}`));

  // The middleware speaks only v2. The facilitator that checks this route's payments is the official one.
  app.get("/v1", async ({ headers }, response) => {
    const offer = {
      scheme: "exact",
      network: chain.slug,
      maxAmountRequired: "10000",
      resource: `${shop.url}/v1`,
      asset: chain.tokens.USDC.address,
      payTo: shop.payTo,
      maxTimeoutSeconds: 60,
      extra: { feePayer: chain.operator.address },
    };
    const payment = headers["x-payment"] && JSON.parse(Buffer.from(headers["x-payment"], "base64"));
    const claim = payment && (await facilitator.settle(payment, offer));
    if (!claim?.success)
      return response.status(402).json({ x402Version: 1, error: claim?.errorReason, accepts: [offer] });
    response.set("x-payment-response", Buffer.from(JSON.stringify(claim)).toString("base64")).send("the item");
  });
  return shop;
}

/** The merchant of merchant.js, which can misbehave, asking to be paid on Solana. `extra` adds to its offer's. */
export async function startSolanaMerchant(chain, { extra, ...settings } = {}) {
  const merchant = await startMerchant(chain, { payTo: await chain.payee(), ...settings });
  const { offer } = merchant;
  merchant.offer = (changes) => offer({ extra: { feePayer: chain.operator.address, ...extra }, ...changes });
  merchant.nonces = () => [...new Set(merchant.payments.map(({ payload }) => payload.transaction))];
  return merchant;
}

/** A Solana chain, the official facilitator and a shop, all on loopback. */
export async function startSolanaRig(options) {
  const chain = await startSolanaChain(options);
  const facilitator = await startSolanaFacilitator(chain);
  const shop = await startSolanaShop(chain, facilitator.url);
  return {
    chain,
    facilitator,
    shop,
    stop() {
      for (const part of [shop, facilitator, chain]) part.stop();
    },
  };
}

/** The owner of owner.js, funded on Solana. `address` is the wallet's there, and `seed` its key. */
export async function createSolanaOwner(chain, { funds = 10, key = generatePrivateKey(), ...options } = {}) {
  const owner = await createOwner(chain, { ...options, key, funds: 0 });
  const pair = getBase58Encoder().encode(exportSecondKey(key));
  const address = getBase58Decoder().decode(pair.slice(32));
  if (funds > 0) await chain.mint(address, usdc(funds));
  const paid = async () => usdc(funds) - (await chain.balanceOf(address));
  return Object.assign(owner, { address, seed: pair.slice(0, 32), paid });
}
