import { TRANSACTION_ID } from "../system/shapes.ts";
import { asObject, decodeHeader, type HeaderMap, merchantText, parseObject } from "./decode.ts";
import type { JsonObject } from "./offer.ts";

/** What the merchant says became of a payment. It is kept and shown, and never believed. */
export interface Claim {
  success: boolean | null;
  txHash: string | null;
  amountAtomic: string | null;
  /** The merchant's words. */
  reason: string | null;
}

export const CLAIM_HEADERS = ["payment-response", "x-payment-response", "payment-receipt"] as const;

function firstMatch(pattern: RegExp, ...values: unknown[]): string | null {
  const texts = values.flatMap((value) =>
    typeof value === "string" || typeof value === "number" ? String(value) : [],
  );
  return texts.find((text) => pattern.test(text))?.replace(/^0x.*/i, (hex) => hex.toLowerCase()) ?? null;
}

function reasonIn(document: JsonObject | undefined): string | null {
  const error = asObject(document?.error);
  const candidates = [document?.errorReason, document?.invalidReason, document?.error, error?.code, error?.message];
  return [...candidates, document?.reason, document?.detail, document?.message].map(merchantText).find(Boolean) ?? null;
}

/** `errorBody` is the body of an answer that was not a success. Null when the merchant says nothing readable. */
export function readClaim(headers: HeaderMap, errorBody: Uint8Array | null): Claim | null {
  const claim = CLAIM_HEADERS.map((name) => decodeHeader(headers[name])).find(Boolean);
  return claimOf(claim, () => [
    decodeHeader(headers["payment-required"]),
    errorBody ? parseObject(errorBody) : undefined,
  ]);
}

/** `elsewhere` gives the other places where the merchant may have put its reason. */
export function claimOf(claim: JsonObject | undefined, elsewhere: () => (JsonObject | undefined)[]): Claim | null {
  const reason = reasonIn(claim) ?? elsewhere().map(reasonIn).find(Boolean) ?? null;
  if (!claim && !reason) return null;
  const said = claim?.success ?? claim?.status;
  const success = [true, "true", "success"].includes(said as string);
  const transaction = asObject(claim?.transaction)?.hash ?? claim?.transaction;
  return {
    success: said == null ? null : success,
    txHash: firstMatch(TRANSACTION_ID, transaction, claim?.txHash, claim?.transactionHash, claim?.reference),
    amountAtomic: firstMatch(/^\d{1,78}$/, claim?.amount, claim?.amountSettled),
    reason,
  };
}
