import { getAddress } from "viem";
import { networkOf } from "../money/catalog.ts";
import { asObject } from "./decode.ts";
import { credentialHeader } from "./mpp-offer.ts";
import type { JsonObject, Offer } from "./offer.ts";

/** A signed payment in its scheme's own shape, before it is put in a protocol's envelope. */
export interface SignedPayload {
  payload: { signature: string } & JsonObject;
  /** The EIP-2612 permit that goes with it, if any. */
  permit?: JsonObject;
}

function encode(value: unknown, alphabet: "base64" | "base64url" = "base64"): string {
  return Buffer.from(JSON.stringify(value)).toString(alphabet);
}

/** A client echoes each extension, and may add to its `info`. */
function withInfo(
  extensions: JsonObject | undefined,
  name: string,
  info: JsonObject | undefined,
): JsonObject | undefined {
  const extension = asObject(extensions?.[name]);
  if (!extension || !info) return extensions;
  return { ...extensions, [name]: { ...extension, info: { ...asObject(extension.info), ...info } } };
}

/** The same offer, payload and id always give the same header, so a merchant can tell a resend from a new payment. */
export function paymentHeader(
  offer: Offer,
  { payload, permit }: SignedPayload,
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
      const identified = withInfo(wire.extensions, "payment-identifier", { id: `pay_${paymentId}` });
      const extensions = withInfo(identified, "eip2612GasSponsoring", permit);
      const { resource, accepted } = wire;
      return { "payment-signature": encode({ x402Version: 2, resource, accepted, payload, extensions }) };
    }
    case "parallel": {
      const envelope = { scheme: "exact", network: network.slug, method: "transferWithAuthorization", payload };
      return { "payment-signature": encode(envelope) };
    }
    case "mpp": {
      const authorization = payload.authorization as { from: string };
      const credential = {
        challenge: wire.challenge,
        payload: { type: "authorization", ...authorization, signature: payload.signature },
        source: `did:pkh:${network.id}:${getAddress(authorization.from)}`,
      };
      return { [credentialHeader(wire.challenge)]: `Payment ${encode(credential, "base64url")}` };
    }
  }
}
