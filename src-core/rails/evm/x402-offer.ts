import { asObject, plainName } from "../../invoice/decode.ts";
import type { Flaw, InvoiceEntry, JsonObject, Offer, Wire } from "../../invoice/offer.ts";
import { flaw, isFlaw } from "../../invoice/offer.ts";
import { checkDecimals, readLifetime, readPrice } from "../../invoice/terms.ts";
import type { Token } from "../../money/catalog.ts";
import { readAddress, readPayee, readToken } from "./read-fields.ts";
import type { OfferDetail, Transfer } from "./scheme.ts";

const PARALLEL_NETWORKS = new Set(["eip155:1", "eip155:8453", "eip155:43114", "eip155:999"]);

function lower(value: unknown): string | undefined {
  return typeof value === "string" ? value.trim().toLowerCase() : undefined;
}

function readTransfer(scheme: Offer["scheme"], extra: JsonObject, token: Token): Transfer | Flaw {
  const method = lower(extra.assetTransferMethod) ?? (scheme === "upto" ? "permit2" : "eip3009");
  if (method === "permit2") return method;
  if (method === "eip3009" && scheme === "exact" && !token.onlyTransfer) return method;
  return flaw(
    "unsupported_transfer_method",
    `Purser cannot pay this by ${plainName(method)} (\`assetTransferMethod\`).`,
  );
}

/** The facilitator verifies under the domain that the invoice names, and the token under its own. */
function checkDomain(extra: JsonObject, token: Token): Flaw | undefined {
  for (const field of ["name", "version"] as const) {
    const declared = extra[field];
    if (declared == null || declared === "") continue;
    if ((typeof declared === "number" ? String(declared) : declared) !== token[field]) {
      return flaw(
        "domain_mismatch",
        `\`extra.${field}\` is not the token's "${token[field]}", so no payment could settle.`,
      );
    }
  }
  return undefined;
}

/** Parallel's middleware gives itself away by naming decimals and no signing domain. */
function isParallel(version: 1 | 2, extra: JsonObject, token: Token): boolean {
  return version === 2 && extra.decimals != null && extra.name == null && PARALLEL_NETWORKS.has(token.network);
}

export function readX402Offer(
  terms: Extract<InvoiceEntry, { protocol: "x402" }>,
  tokens: readonly Token[],
): Offer | Flaw {
  const { version, scheme, accepted, extra, resource, extensions, paymentFlow, description } = terms;
  const token = readToken(accepted.network, accepted.asset, "asset", tokens);
  if (isFlaw(token)) return token;
  const amountAtomic = readPrice(accepted, version);
  if (isFlaw(amountAtomic)) return amountAtomic;
  const payTo = readPayee(accepted.payTo, "payTo", token);
  if (isFlaw(payTo)) return payTo;
  const lifetimeSeconds = readLifetime(accepted.maxTimeoutSeconds);
  if (isFlaw(lifetimeSeconds)) return lifetimeSeconds;
  const transfer = readTransfer(scheme, extra, token);
  if (isFlaw(transfer)) return transfer;
  if (transfer === "permit2" && version === 1) return flaw("unsupported_transfer_method", "x402 v1 has no Permit2.");
  const mismatch = checkDecimals(extra.decimals, token) ?? checkDomain(extra, token);
  if (mismatch) return mismatch;

  const parallel = isParallel(version, extra, token);
  if (parallel && scheme === "upto" && token.symbol !== "USDC") {
    return flaw(
      "unsupported_parallel_escrow",
      "Parallel meters this token through an escrow whose format is not public.",
    );
  }
  const facilitator =
    scheme === "upto" ? readAddress(extra.facilitatorAddress, "extra.facilitatorAddress", "bad_facilitator") : null;
  if (isFlaw(facilitator)) return facilitator;

  let wire: Wire = { format: "x402v2", accepted, resource, extensions };
  if (version === 1) wire = { format: "x402v1", accepted };
  else if (parallel && transfer === "eip3009") wire = { format: "parallel", accepted };
  // mppx reads no other extension, and one that Purser fills in later would not be in the nonce's hash.
  else if (asObject(extensions?.mppx) && transfer === "eip3009") wire.extensions = { mppx: extensions?.mppx };
  return {
    scheme,
    transfer,
    token,
    amountAtomic,
    payTo,
    lifetimeSeconds,
    expiresAt: null,
    ...(paymentFlow && { paymentFlow }),
    detail: {
      ...(facilitator && { facilitator }),
      ...(asObject(extensions?.eip2612GasSponsoring) && { takesPermit: true }),
    } satisfies OfferDetail,
    description,
    wire,
  };
}
