import { networkOf } from "../money/catalog.ts";
import { asObject } from "./decode.ts";
import { credentialHeader } from "./mpp-terms.ts";
import type { JsonObject, Offer } from "./offer.ts";

/** A signed payment in its rail's own shape, before it is put in a protocol's envelope. */
export interface Credential {
  payload: JsonObject;
  /** What to add to the `info` of the merchant's extensions, by name. */
  extensions?: Record<string, JsonObject>;
  /** The payer, as its chain writes it. */
  payer: string;
}

function encode(value: unknown, alphabet: "base64" | "base64url" = "base64"): string {
  return Buffer.from(JSON.stringify(value)).toString(alphabet);
}

/** A client echoes each extension, and may add to its `info`. */
export function withInfo(
  extensions: JsonObject | undefined,
  [name, info]: [string, JsonObject],
): JsonObject | undefined {
  const extension = asObject(extensions?.[name]);
  if (!extension) return extensions;
  return { ...extensions, [name]: { ...extension, info: { ...asObject(extension.info), ...info } } };
}

/** The same offer, payload and id always give the same header, so a merchant can tell a resend from a new payment. */
export function paymentHeader(
  offer: Offer,
  { payload, extensions: added, payer }: Credential,
  paymentId: string,
): Record<string, string> {
  const { wire } = offer;
  const network = networkOf(offer.token.network);
  switch (wire.format) {
    case "x402v1": {
      const { scheme, network: declared } = wire.accepted;
      return { "x-payment": encode({ x402Version: 1, scheme, network: declared, payload }) };
    }
    case "x402v2": {
      const infos = { "payment-identifier": { id: `pay_${paymentId}` }, ...added };
      const extensions = Object.entries(infos).reduce(withInfo, wire.extensions);
      const { resource, accepted } = wire;
      return { "payment-signature": encode({ x402Version: 2, resource, accepted, payload, extensions }) };
    }
    case "parallel": {
      const envelope = { scheme: "exact", network: network.slug, method: "transferWithAuthorization", payload };
      return { "payment-signature": encode(envelope) };
    }
    case "mpp": {
      const credential = { challenge: wire.challenge, payload, source: `did:pkh:${network.id}:${payer}` };
      return { [credentialHeader(wire.challenge)]: `Payment ${encode(credential, "base64url")}` };
    }
  }
}
