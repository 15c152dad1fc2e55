// node examples/script.mjs URL
import { decodePaymentResponse, wrapFetchWithPayment, X402FetchError } from "purser";

const paidFetch = wrapFetchWithPayment(fetch, { maxAmount: "0.05", agent: "example script" });

try {
  const response = await paidFetch(process.argv[2]);
  console.log(await response.text());
  const claim = decodePaymentResponse(response);
  if (claim) console.error(`The merchant says that it was paid in ${claim.transaction}`);
} catch (error) {
  if (!(error instanceof X402FetchError)) throw error;
  console.error(`${error.code}: ${error.message} Charged: ${error.charged}.`);
  process.exitCode = 1;
}
