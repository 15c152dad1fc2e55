import { startMerchant, toBase64 } from "./merchant.js";

/**
 * An honest merchant. It takes each authorization once, settles before it serves, and remembers no answer, so content
 * that Purser loses is lost. `seller.serve` answers a sale: by default with "sale 1", or "sale 1 for Bearer a".
 */
export async function startSeller(chain, settings) {
  let gate;
  const seller = await startMerchant(chain, {
    sales: [],
    serve: ({ send }) => send(),
    /** Holds back the answer to each sale from now until the function that it returns is called. */
    hold() {
      const { promise, resolve } = Promise.withResolvers();
      gate = promise;
      return resolve;
    },
    /** Later sales are answered at once. Those that are held stay held. */
    holdNoMore() {
      gate = undefined;
    },
    async onPaid(exchange) {
      const transaction = await exchange.settle();
      const { authorization } = exchange.headers;
      const goods = `sale ${seller.sales.length + 1}${authorization ? ` for ${authorization}` : ""}`;
      const claim = toBase64({ success: true, transaction, network: chain.network });
      const sale = {
        ...exchange,
        goods,
        send: (body = goods, headers, status) => exchange.deliver(transaction, body, headers, status),
        /** Starts an answer of no stated length, and returns the response to write it to. */
        stream: (type = "text/plain") =>
          exchange.response.writeHead(200, { "content-type": type, "payment-response": claim }),
      };
      seller.sales.push(sale);
      await gate;
      await seller.serve(sale);
    },
    ...settings,
  });
  return seller;
}
