import { decodeHeader } from "../invoice/decode.ts";

export type * from "../ipc/services.ts";
export type * from "../ipc/views.ts";
export { X402FetchError, type X402FetchErrorCode } from "./errors.ts";
export type { ConnectionOptions, PaidFetch, PaidRequestInit, PaymentOptions } from "./options.ts";
export { createClient, type PurserClient, type QuoteRequest } from "./purser-client.ts";
export { wrapFetchWithPayment } from "./wrap-fetch.ts";

/** What the merchant says of a payment, in its own shape. A receipt has the chain's word. */
export interface PaymentClaim {
  success?: boolean;
  transaction?: string;
  txHash?: string;
  network?: string;
  [field: string]: unknown;
}

export function decodePaymentResponse({ headers }: Response): PaymentClaim | undefined {
  return ["payment-response", "x-payment-response", "payment-receipt"]
    .map((name) => decodeHeader(headers.get(name) ?? undefined))
    .find(Boolean);
}
