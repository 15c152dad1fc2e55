import { hash } from "node:crypto";
import { zeroAddress } from "viem";
import { findNetwork, lowerAddress, networkOf, TOKENS, type Token } from "../money/catalog.ts";
import { draftReceipt, OUTCOMES, type Receipt, recordQuote } from "../payment/receipt.ts";
import type { Happening } from "../payment/transition.ts";
import type { PricedOffer } from "../policy/facts.ts";
import { parseHostPattern } from "../policy/hosts.ts";
import { utcDay } from "../system/clock.ts";
import { CLOCK_SKEW_SECONDS, DEFAULT_LIFETIME_SECONDS, SECOND } from "../system/limits.ts";
import type { PayfetchReceipt } from "./payfetch-files.ts";

/** payfetch's records as Purser's rows. */

export type Imported = Extract<Happening, { type: "imported" }>;

const AGENT = "payfetch";

/** payfetch kept dollars in floats, so the nearest micro-dollar is the one that it meant. */
export function microUsd(usd: number): bigint {
  return BigInt(Math.max(0, Math.round(usd * 1e6)));
}

export function canonicalHost(host: string): string {
  return parseHostPattern(host)?.host ?? host;
}

/** payfetch pays in USDC alone. */
export function usdcOn(networkName: string): Token | undefined {
  const network = findNetwork(networkName);
  return TOKENS.find((token) => token.network === network?.id && token.symbol === "USDC");
}

function offerOf(token: Token, amount: bigint, quote: PayfetchReceipt["quote"]): PricedOffer {
  const accepted = quote?.rawAccepts ?? {};
  return {
    scheme: "exact",
    transfer: "eip3009",
    token,
    amountAtomic: amount,
    priceMicroUsd: amount,
    payTo: lowerAddress(quote?.payTo ?? zeroAddress),
    lifetimeSeconds: quote?.maxTimeoutSeconds ?? DEFAULT_LIFETIME_SECONDS,
    expiresAt: null,
    detail: {},
    description: null,
    wire:
      quote?.x402Version === 1
        ? { format: "x402v1", accepted }
        : { format: "x402v2", accepted, resource: undefined, extensions: undefined },
  };
}

/** `stillOpen` payments are left for the chain to decide. The others count as spent, as payfetch counted them. */
function paymentOf(
  receipt: Receipt,
  offer: PricedOffer,
  paid: PayfetchReceipt["payment"],
  stillOpen: boolean,
): Imported {
  const { id, ts, method, url, host, outcome } = receipt;
  const seconds = Math.floor(ts / SECOND);
  const charged = String(offer.priceMicroUsd);
  const txHash = /^0x[0-9a-f]{64}$/i.test(paid?.txRef ?? "") ? (paid?.txRef?.toLowerCase() ?? null) : null;
  return {
    type: "imported",
    order: {
      agent: AGENT,
      method,
      url,
      host,
      // No request of Purser's has this name, so none ever resends payfetch's payment.
      requestHash: `imported ${id}`,
      headersHash: "",
      forAnyPayer: false,
      mandate: null,
      reason: null,
      test: networkOf(offer.token.network).test,
      offer: { ...offer, wire: undefined },
      offeredAt: ts,
      target: { url, method, keepsBody: true, keepsCredentials: true },
      asks: [],
      rule: "imported",
      guards: [],
    },
    reservation: {
      payer: lowerAddress(paid?.payerAddress ?? zeroAddress),
      nonce: paid?.nonce.toLowerCase() ?? `0x${hash("sha256", id)}`,
      validAfter: seconds - CLOCK_SKEW_SECONDS,
      validBefore: Math.floor(paid?.validBeforeTs ?? seconds),
      draws: {},
      detail: {},
      at: ts,
      day: utcDay(ts),
      receiptId: id,
    },
    delivered: outcome === "paid_delivered",
    claim: paid ? { success: paid.settlementConfirmed ?? null, txHash, amountAtomic: null, reason: null } : null,
    finding: stillOpen
      ? null
      : {
          kind: "imported",
          at: ts,
          block: -1,
          blockTime: null,
          txHash,
          logIndex: null,
          chargedAtomic: charged,
          chargedMicroUsd: charged,
        },
  };
}

export interface Rows {
  receipt: Receipt;
  /** Its id is the receipt's. */
  payment?: Imported;
}

export function rowsOfReceipt(source: PayfetchReceipt, stillOpen: boolean): Rows {
  const { receiptId: id, ts, url, method, quote, http, budgets, payment: paid } = source;
  const token = quote ? usdcOn(quote.network) : undefined;
  const offer = quote && token ? offerOf(token, BigInt(quote.amountAtomic), quote) : undefined;
  const amount = (usd: number): string => String(microUsd(usd));
  const receipt = draftReceipt({
    id,
    ts: Math.floor(ts),
    agent: AGENT,
    method,
    url,
    host: canonicalHost(source.host),
    test: token ? networkOf(token.network).test : source.test,
    dryRun: source.outcome === "dry_run",
    outcome: OUTCOMES.find((outcome) => outcome === source.outcome) ?? "fetch_error",
    denyCode: source.denyCode ?? null,
    verdictPath: source.verdictPath,
    quote: offer ? recordQuote(offer) : null,
    budgets: budgets
      ? {
          day: amount(budgets.dayRemainingUsd),
          host: amount(budgets.hostRemainingUsd),
          total: budgets.totalRemainingUsd === null ? null : amount(budgets.totalRemainingUsd),
        }
      : null,
    paymentId: offer && paid ? id : null,
    http: http?.status
      ? {
          status: http.status,
          contentType: http.contentType ?? null,
          bodyBytes: http.bodyBytes ?? null,
          bodySha256: http.bodySha256 ?? null,
          totalMs: http.totalMs ?? 0,
        }
      : null,
    notes: [...source.notes, "imported"],
  });
  return offer && paid ? { receipt, payment: paymentOf(receipt, offer, paid, stillOpen) } : { receipt };
}

/** Money that payfetch counted and wrote no receipt for. */
export interface BareSpend {
  id: string;
  ts: number;
  host: string;
  amount: bigint;
}

/** With no nonce to look for, it can only be taken as spent. */
export function rowsOfBareSpend({ id, ts, host, amount }: BareSpend, token: Token, explanation: string): Rows {
  const offer = offerOf(token, amount, undefined);
  const receipt = draftReceipt({
    id,
    ts: Math.floor(ts),
    agent: AGENT,
    method: "",
    url: "",
    host: canonicalHost(host),
    test: networkOf(token.network).test,
    outcome: "unknown_settlement",
    explanation,
    quote: recordQuote(offer),
    paymentId: id,
    notes: ["imported"],
  });
  return { receipt, payment: paymentOf(receipt, offer, undefined, false) };
}
