import type { Token } from "../money/catalog.ts";
import { asObject, merchantText, plainName } from "./decode.ts";
import { type Flaw, flaw, isFlaw, type JsonObject, type Offer, type Wire } from "./offer.ts";
import { checkDecimals, readAddress, readAmount, readLifetime, readPayee, readToken } from "./terms.ts";

const PARALLEL_NETWORKS = new Set(["eip155:1", "eip155:8453", "eip155:43114", "eip155:999"]);

function lower(value: unknown): string | undefined {
  return typeof value === "string" ? value.trim().toLowerCase() : undefined;
}

/** v2 says `amount` and v1 `maxAmountRequired`. Either will do, and both must agree. */
function readPrice(accepted: JsonObject, version: 1 | 2): bigint | Flaw {
  const fields = ["amount", "maxAmountRequired"].filter((field) => accepted[field] != null);
  const [first = version === 1 ? "maxAmountRequired" : "amount", second] = fields;
  const amount = readAmount(accepted[first], first);
  if (isFlaw(amount) || second === undefined || readAmount(accepted[second], second) === amount) return amount;
  return flaw("conflicting_amounts", "`amount` and `maxAmountRequired` name different prices.");
}

function readTransfer(scheme: Offer["scheme"], extra: JsonObject, token: Token): Offer["transfer"] | Flaw {
  const method = lower(extra.assetTransferMethod) ?? (scheme === "upto" ? "permit2" : "eip3009");
  if (method === "permit2") return method;
  if (method === "eip3009" && scheme === "exact" && !token.permit2Only) return method;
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
  entry: unknown,
  invoice: JsonObject,
  version: 1 | 2,
  tokens: readonly Token[],
): Offer | Flaw {
  const accepted = asObject(entry);
  if (!accepted) return flaw("bad_offer", "The offer is not an object.");
  // PHP writes an empty object as an empty list.
  const isEmpty = accepted.extra == null || (Array.isArray(accepted.extra) && accepted.extra.length === 0);
  const extra = isEmpty ? {} : asObject(accepted.extra);
  if (!extra) return flaw("bad_offer", "`extra` is not an object.");
  const scheme = lower(accepted.scheme);
  if (scheme !== "exact" && scheme !== "upto") {
    return flaw(`unsupported_scheme_${plainName(scheme)}`, `Purser does not pay the \`scheme\` ${plainName(scheme)}.`);
  }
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

  const extensions = asObject(invoice.extensions);
  let wire: Wire = { format: "x402v2", accepted, resource: asObject(invoice.resource), extensions };
  if (version === 1) wire = { format: "x402v1", accepted };
  else if (parallel && transfer === "eip3009") wire = { format: "parallel", accepted };
  return {
    scheme,
    transfer,
    token,
    amountAtomic,
    payTo,
    lifetimeSeconds,
    expiresAt: null,
    nonce: null,
    facilitator,
    takesPermit: asObject(extensions?.eip2612GasSponsoring) !== undefined,
    description: merchantText(asObject(invoice.resource)?.description) ?? merchantText(accepted.description),
    wire,
  };
}
