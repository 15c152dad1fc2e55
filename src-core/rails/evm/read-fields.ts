import { getAddress, zeroAddress } from "viem";
import type { Flaw } from "../../invoice/offer.ts";
import { flaw } from "../../invoice/offer.ts";
import type { Address, Token } from "../../money/catalog.ts";
import { lowerAddress } from "../../money/catalog.ts";
import { findToken } from "../find-token.ts";

/** Mixed case is a checksum, so an address that fails it may have been mistyped. */
export function readAddress(value: unknown, field: string, cause: string): Address | Flaw {
  const digits = typeof value === "string" ? /^0x([0-9a-f]{40})$/i.exec(value.trim())?.[1] : undefined;
  if (digits === undefined) return flaw(cause, `\`${field}\` is missing or is not an EVM address.`);
  const address = lowerAddress(`0x${digits}`);
  if (address === zeroAddress) return flaw(cause, `\`${field}\` is the zero address.`);
  const mixedCase = /[a-f]/.test(digits) && /[A-F]/.test(digits);
  if (mixedCase && getAddress(address) !== `0x${digits}`) return flaw(cause, `\`${field}\` fails its checksum.`);
  return address;
}

export function readPayee(value: unknown, field: string, token: Token): Address | Flaw {
  const payee = readAddress(value, field, "bad_payee");
  return payee === token.address ? flaw("bad_payee", `\`${field}\` is the token's own contract.`) : payee;
}

export function readToken(networkName: unknown, asset: unknown, field: string, tokens: readonly Token[]): Token | Flaw {
  if (typeof networkName !== "string") return flaw("unsupported_network", "`network` is missing.");
  return findToken(networkName, typeof asset === "string" ? asset.trim().toLowerCase() : "", field, tokens);
}
