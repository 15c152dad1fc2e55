import { plainName } from "../invoice/decode.ts";
import { type Flaw, flaw } from "../invoice/offer.ts";
import { findNetwork, type Token } from "../money/catalog.ts";

/** The token that an invoice names in `field`. `address` is spelt as the catalog would spell it. */
export function findToken(
  networkName: string,
  address: unknown,
  field: string,
  tokens: readonly Token[],
): Token | Flaw {
  const network = findNetwork(networkName.trim());
  if (!network) return flaw("unsupported_network", `Purser does not know the network ${plainName(networkName)}.`);
  const named = tokens.filter((known) => known.address === address);
  const token = named.find((known) => known.network === network.id);
  if (token) return token;
  return named.length > 0
    ? flaw("asset_network_mismatch", `\`${field}\` is a token of another network than ${network.name}.`)
    : flaw("unknown_asset", `\`${field}\` is not a token that Purser knows on ${network.name}.`);
}
