import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { parseUnits } from "viem";
import { listen } from "./listen.js";
import { randomAddress } from "./shop.js";

export const toBase64 = (value) => Buffer.from(JSON.stringify(value)).toString("base64");

/**
 * A merchant that can misbehave. It asks for `merchant.usd`, and `merchant.onPaid` decides what a payment gets:
 * by default it is settled and delivered. `merchant.onUnpaid` replaces the invoice.
 */
export async function startMerchant(chain, { tls, host, ...settings } = {}) {
  const { USDC } = chain.tokens;
  const merchant = {
    usd: "0.01",
    lifetime: 300,
    payTo: randomAddress(),
    /** Every request, and every payment, in the order that they came. */
    requests: [],
    payments: [],
    nonces: () => [
      ...new Set(merchant.payments.map(({ payload }) => (payload.authorization ?? payload.permit2Authorization).nonce)),
    ],
    offer: (changes) => ({
      scheme: "exact",
      network: chain.network,
      amount: String(parseUnits(merchant.usd, 6)),
      asset: USDC.address,
      payTo: merchant.payTo,
      maxTimeoutSeconds: merchant.lifetime,
      extra: { name: USDC.name, version: USDC.version },
      ...changes,
    }),
    offers: () => [merchant.offer()],
    onUnpaid: ({ ask }) => ask(),
    onPaid: async ({ settle, deliver }) => deliver(await settle()),
    ...settings,
  };

  async function handle(request, response) {
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: await buffer(request) };
    merchant.requests.push(seen);
    const header = headers["payment-signature"] ?? headers["x-payment"];
    const payment = header && JSON.parse(Buffer.from(header, "base64"));
    const exchange = {
      ...seen,
      response,
      payment,
      ask(error, moreHeaders) {
        const resource = { url: `${merchant.url}${url}`, description: merchant.description };
        const invoice = {
          x402Version: 2,
          error,
          resource,
          accepts: merchant.offers(),
          extensions: merchant.extensions,
        };
        response.writeHead(402, { "payment-required": toBase64(invoice), ...moreHeaders }).end("{}");
      },
      settle: (token) => chain.settle(payment.payload, token),
      deliver(transaction, body = `item ${merchant.payments.length}`, moreHeaders = {}, status = 200) {
        const claim = transaction && {
          "payment-response": toBase64({ success: true, transaction, network: chain.network }),
        };
        response.writeHead(status, { "content-type": "text/plain; charset=utf-8", ...claim, ...moreHeaders }).end(body);
      },
    };
    if (payment) merchant.payments.push(payment);
    try {
      await (payment ? merchant.onPaid(exchange) : merchant.onUnpaid(exchange));
    } catch (error) {
      exchange.ask(error.message);
    }
  }

  const options = { maxHeaderSize: 1024 * 1024, ...tls };
  const server = (tls ? createSecureServer : createServer)(options, (request, response) =>
    handle(request, response).catch(() => response.destroy()),
  );
  return Object.assign(merchant, { server }, await listen(server, tls ? "https" : "http", host));
}
