import { keccak256, stringToHex } from "viem";
import type { Token } from "../money/catalog.ts";
import { DEFAULT_LIFETIME_SECONDS, MIN_LIFETIME_SECONDS, SECOND } from "../system/limits.ts";
import { asObject, decodeHeader, merchantText, plainName } from "./decode.ts";
import { type Flaw, flaw, isFlaw, type Offer } from "./offer.ts";
import { checkDecimals, readAmount, readPayee, readToken } from "./terms.ts";

type Challenge = Record<string, string>;

/** A scheme's name, or a parameter with a quoted or bare value. */
const PART = /([\w!#$%&'*+.^`|~-]+)(?:[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"?|([^\s,]*)))?/g;

const RFC_3339 = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/i;

/** mppx writes characters beyond Latin-1 as \uXXXX, which no general parser of this header undoes. */
function unquote(value: string): string {
  return value.replace(/\\(?:u([0-9a-f]{4})|(.))/gi, (_, code: string | undefined, char: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : char,
  );
}

/** The `Payment` challenges in a WWW-Authenticate header, among any others. */
export function readChallenges(header: string | undefined): Challenge[] {
  const challenges: Map<string, string>[] = [];
  let current: Map<string, string> | undefined;
  for (const [, name = "", quoted, bare] of (header ?? "").matchAll(PART)) {
    const value = quoted === undefined ? bare : unquote(quoted);
    if (value !== undefined) current?.set(name.toLowerCase(), value);
    else {
      current = name.toLowerCase() === "payment" ? new Map() : undefined;
      if (current) challenges.push(current);
    }
  }
  return challenges.map((parameters) => Object.fromEntries(parameters));
}

/** The header that carries the credential. */
export function credentialHeader(challenge: Challenge): string {
  return challenge.header?.toLowerCase() ?? "authorization";
}

export function readMppOffer(challenge: Challenge, tokens: readonly Token[], now: number): Offer | Flaw {
  const { id, realm, method, intent, expires } = challenge;
  if (method !== "evm") {
    return flaw(
      `unsupported_mpp_method_${plainName(method)}`,
      `Purser does not pay the MPP method ${plainName(method)}.`,
    );
  }
  if (intent !== "charge") {
    return flaw(
      `unsupported_mpp_intent_${plainName(intent)}`,
      `Purser does not pay the MPP intent ${plainName(intent)}.`,
    );
  }
  const request = decodeHeader(challenge.request);
  if (!id || realm === undefined || !request)
    return flaw("bad_offer", "The MPP challenge lacks `id`, `realm` or `request`.");
  if (!["authorization", "payment-authorization"].includes(credentialHeader(challenge))) {
    return flaw("bad_offer", "The MPP challenge names a `header` that Purser does not write.");
  }
  const details = asObject(request.methodDetails) ?? {};
  if (!Array.isArray(details.credentialTypes) || !details.credentialTypes.includes("authorization")) {
    return flaw(
      "unsupported_transfer_method",
      "`credentialTypes` lacks `authorization`, the only one that Purser signs.",
    );
  }
  if (Array.isArray(details.splits) && details.splits.length > 0) {
    return flaw("unsupported_mpp_splits", "One authorization cannot pay `splits`.");
  }
  const chainId = typeof details.chainId === "number" || typeof details.chainId === "string" ? details.chainId : "";
  const token = readToken(`eip155:${chainId}`, request.currency, "currency", tokens);
  if (isFlaw(token)) return token;
  if (token.permit2Only) return flaw("unsupported_transfer_method", "This token has no EIP-3009.");
  const amountAtomic = checkDecimals(details.decimals, token) ?? readAmount(request.amount, "amount");
  if (isFlaw(amountAtomic)) return amountAtomic;
  const payTo = readPayee(request.recipient, "recipient", token);
  if (isFlaw(payTo)) return payTo;
  const expiresAt = expires === undefined ? null : Date.parse(RFC_3339.exec(expires)?.[0] ?? "");
  if (expiresAt !== null && !(expiresAt >= now + MIN_LIFETIME_SECONDS * SECOND)) {
    return flaw("bad_lifetime", "`expires` is not a time far enough ahead to settle.");
  }
  return {
    scheme: "exact",
    transfer: "eip3009",
    token,
    amountAtomic,
    payTo,
    lifetimeSeconds: expiresAt === null ? DEFAULT_LIFETIME_SECONDS : Math.floor((expiresAt - now) / SECOND),
    expiresAt,
    nonce: keccak256(stringToHex(JSON.stringify([id, realm]))),
    facilitator: null,
    takesPermit: false,
    description: merchantText(challenge.description) ?? merchantText(request.description),
    wire: { format: "mpp", challenge },
  };
}
