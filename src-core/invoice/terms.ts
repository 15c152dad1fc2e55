import { getAddress, maxUint256, zeroAddress } from "viem";
import { type Address, findNetwork, lowerAddress, type Token } from "../money/catalog.ts";
import { DEFAULT_LIFETIME_SECONDS, MIN_LIFETIME_SECONDS } from "../system/limits.ts";
import { plainName } from "./decode.ts";
import { type Flaw, flaw } from "./offer.ts";

/** The terms that x402 and MPP share. Each reader gives the one reading that a field has, or names the field. */

function wholeNumber(value: unknown): bigint | undefined {
  if (typeof value === "number") return Number.isSafeInteger(value) && value >= 0 ? BigInt(value) : undefined;
  return typeof value === "string" && /^\d{1,78}$/.test(value.trim()) ? BigInt(value) : undefined;
}

export function readAmount(value: unknown, field: string): bigint | Flaw {
  const amount = wholeNumber(value);
  if (amount !== undefined && amount > 0n && amount <= maxUint256) return amount;
  return flaw("bad_amount", `\`${field}\` is not a whole, positive number of the token's smallest units.`);
}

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

export function readLifetime(value: unknown): number | Flaw {
  if (value === undefined || value === null) return DEFAULT_LIFETIME_SECONDS;
  const seconds = wholeNumber(typeof value === "number" ? Math.floor(value) : value);
  if (seconds === undefined) return flaw("bad_lifetime", "`maxTimeoutSeconds` is not a number of seconds.");
  if (seconds >= MIN_LIFETIME_SECONDS) return Number(seconds);
  return flaw("bad_lifetime", `\`maxTimeoutSeconds\` is under ${MIN_LIFETIME_SECONDS}, too short to settle.`);
}

export function readToken(networkName: unknown, asset: unknown, field: string, tokens: readonly Token[]): Token | Flaw {
  if (typeof networkName !== "string") return flaw("unsupported_network", "`network` is missing.");
  if (/^solana/i.test(networkName)) return flaw("unsupported_network_solana", "Purser does not pay on Solana.");
  const network = findNetwork(networkName.trim());
  if (!network) return flaw("unsupported_network", `Purser does not know the network ${plainName(networkName)}.`);
  const address = typeof asset === "string" ? asset.trim().toLowerCase() : "";
  const token = tokens.find((known) => known.network === network.id && known.address === address);
  if (token) return token;
  if (tokens.some((known) => known.address === address)) {
    return flaw("asset_network_mismatch", `\`${field}\` is a token of another network than ${network.name}.`);
  }
  return flaw("unknown_asset", `\`${field}\` is not a token that Purser knows on ${network.name}.`);
}

/** A merchant that counts in other decimals than the token means another price than it names. */
export function checkDecimals(declared: unknown, token: Token): Flaw | undefined {
  if (declared === undefined || declared === null || Number(wholeNumber(declared)) === token.decimals) return undefined;
  return flaw(
    "decimals_mismatch",
    `\`decimals\` is not ${token.symbol}'s ${token.decimals}, so the price is in doubt.`,
  );
}
