import { getAddress } from "viem";
import { lowerAddress, type Token } from "../../../money/catalog.ts";
import type { Blocker, Destination } from "../../withdrawer.ts";
import { PERMIT2, PERMIT2_PROXIES } from "../contracts.ts";

/** Zero, the precompiles and the usual burn address all lie below this. Nobody has the key of any. */
const LOWEST_REAL_ADDRESS = 2n ** 32n;

const NO_CHECKSUM =
  "The address was given in one letter case, so a typing mistake in it cannot be detected. Compare every character.";

/** Refuses what is surely a mistake. `tokens` are those of every network, since the wrong network's is as easily pasted. */
export function readAddress(given: string, tokens: readonly Token[]): Destination | Blocker {
  const text = given.trim();
  // The text is not repeated: it may be a private key.
  if (!/^0x[0-9a-f]{40}$/i.test(text))
    return {
      problem: "That is not an address. An address is 0x and 40 hex digits; names such as ENS are not looked up.",
    };
  const [address, digits] = [lowerAddress(text), text.slice(2)];
  const shown = getAddress(address);
  const hasChecksum = digits === shown.slice(2);
  if (!hasChecksum && digits !== digits.toLowerCase() && digits !== digits.toUpperCase())
    return { problem: `${text} fails its checksum, so it has a typing mistake. Copy the address again.` };
  const lost = (what: string): Blocker => ({ problem: `${shown} is ${what}. Money that is sent there is lost.` });
  if (BigInt(address) < LOWEST_REAL_ADDRESS) return lost("an address that nobody owns");
  const token = tokens.find((one) => one.address === address);
  if (token) return lost(`the contract of ${token.symbol}, not a wallet`);
  if ([PERMIT2, ...Object.values(PERMIT2_PROXIES)].some((contract) => contract === address))
    return lost("a payment contract, not a wallet");
  return { address, warnings: hasChecksum ? [] : [NO_CHECKSUM] };
}
