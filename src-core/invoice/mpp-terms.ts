import { MAX_OFFERS } from "../system/limits.ts";
import { decodeHeader, merchantText, plainName } from "./decode.ts";
import { type Flaw, flaw, type InvoiceEntry } from "./offer.ts";

type Challenge = Record<string, string>;

/** A scheme's name, or a parameter with a quoted or bare value. */
const PART = /([\w!#$%&'*+.^`|~-]+)(?:[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"?|([^\s,]*)))?/g;

/** mppx writes characters beyond Latin-1 as \uXXXX, which no general parser of this header undoes. */
function unquote(value: string): string {
  return value.replace(/\\(?:u([0-9a-f]{4})|(.))/gi, (_, code: string | undefined, char: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : char,
  );
}

/** RFC 9110 allows each name once. With two values, the price that is read here may not be the one that the merchant checks. */
function readChallenge(entries: [string, string][]): InvoiceEntry | Flaw {
  const seen = new Set<string>();
  const [repeated] = entries.find(([name]) => seen.size === seen.add(name).size) ?? [];
  return repeated === undefined
    ? readMppTerms(Object.fromEntries(entries))
    : flaw("repeated_mpp_parameter", `The MPP challenge gives \`${plainName(repeated)}\` twice, so it is in doubt.`);
}

/** The `Payment` challenges in a WWW-Authenticate header, among any others. */
export function readChallenges(header: string | undefined): (InvoiceEntry | Flaw)[] {
  const challenges: [string, string][][] = [];
  let current: [string, string][] | undefined;
  for (const [, name = "", quoted, bare] of (header ?? "").matchAll(PART)) {
    const value = quoted === undefined ? bare : unquote(quoted);
    if (value !== undefined) current?.push([name.toLowerCase(), value]);
    else {
      current = name.toLowerCase() === "payment" ? [] : undefined;
      if (current) challenges.push(current);
    }
  }
  return challenges.slice(0, MAX_OFFERS).map(readChallenge);
}

/** The header that carries the credential. */
export function credentialHeader(challenge: Challenge): string {
  return challenge.header?.toLowerCase() ?? "authorization";
}

export function readMppTerms(challenge: Challenge): InvoiceEntry | Flaw {
  const { id, realm, intent } = challenge;
  if (intent === "session") {
    return flaw(
      "unsupported_mpp_intent_session",
      "This is an MPP `session`, which is paid from a deposit in a payment channel. Purser opens no channels.",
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
  const description = merchantText(challenge.description) ?? merchantText(request.description);
  return { protocol: "mpp", challenge, request, description };
}
