import { networkOf } from "../money/catalog.ts";
import { asObject, encodeJson } from "./decode.ts";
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

/** As much of an offer as its envelope needs. */
export type Addressed = Pick<Offer, "wire"> & { token: Pick<Offer["token"], "network"> };

/** A client echoes each extension, and may add to its `info`. */
export function withInfo(
  extensions: JsonObject | undefined,
  [name, info]: [string, JsonObject],
): JsonObject | undefined {
  const extension = asObject(extensions?.[name]);
  if (!extension) return extensions;
  return { ...extensions, [name]: { ...extension, info: { ...asObject(extension.info), ...info } } };
}

/** The same offer, payload and id always give the same payment, so a merchant can tell a resend from a new one. */
export function paymentOf(
  offer: Addressed,
  { payload, extensions: added, payer }: Credential,
  paymentId: string,
): JsonObject {
  const { wire } = offer;
  const network = networkOf(offer.token.network);
  switch (wire.format) {
    case "x402v1":
      return { x402Version: 1, scheme: wire.accepted.scheme, network: wire.accepted.network, payload };
    case "x402v2": {
      const infos = { "payment-identifier": { id: `pay_${paymentId}` }, ...added };
      const extensions = Object.entries(infos).reduce(withInfo, wire.extensions);
      return { x402Version: 2, resource: wire.resource, accepted: wire.accepted, payload, extensions };
    }
    case "parallel":
      return { scheme: "exact", network: network.slug, method: "transferWithAuthorization", payload };
    case "mpp":
      return { challenge: wire.challenge, payload, source: `did:pkh:${network.id}:${payer}` };
  }
}

/** Empty for a payment that travels in the request's body. */
export function paymentHeader(offer: Addressed, credential: Credential, paymentId: string): Record<string, string> {
  const { wire } = offer;
  if (wire.inMessage) return {};
  const payment = paymentOf(offer, credential, paymentId);
  if (wire.format === "mpp")
    return { [credentialHeader(wire.challenge)]: `Payment ${encodeJson(payment, "base64url")}` };
  return { [wire.format === "x402v1" ? "x-payment" : "payment-signature"]: encodeJson(payment) };
}
