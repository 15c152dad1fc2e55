import { hash, randomBytes } from "node:crypto";
import { canonicalize } from "ox/Json";
import { asObject } from "../../invoice/decode.ts";
import type { Offer } from "../../invoice/offer.ts";
import { withInfo } from "../../invoice/payment-header.ts";
import type { AuthorizationDetail } from "./scheme.ts";

/**
 * By default, mppx before 0.8.18 and from 0.13 refuses a plain x402 payment, though only once it holds the signature.
 * Every release takes one that is bound to its route: the client adds a salt to the `mppx` extension, and the nonce is
 * a hash of all that it echoes.
 */
export function bindToRoute({ transfer, wire }: Offer): { nonce: string; detail: AuthorizationDetail } | undefined {
  if (transfer !== "eip3009" || wire.format !== "x402v2" || !asObject(wire.extensions?.mppx)) return undefined;
  const routeSalt = randomBytes(32).toString("hex");
  const echoed = [wire.accepted, wire.resource ?? {}, withInfo(wire.extensions, ["mppx", { nonce: routeSalt }])];
  // Through JSON first, as the header goes: a merchant's 1e999 is then null, and cannot throw.
  const parts = echoed.map((part) => Buffer.from(canonicalize(JSON.parse(JSON.stringify(part)))).toString("base64url"));
  return { nonce: `0x${hash("sha256", parts.join("|"))}`, detail: { routeSalt } };
}
