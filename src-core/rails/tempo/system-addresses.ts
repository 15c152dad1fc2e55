import type { Address } from "../../money/catalog.ts";

/** Every fee shows in the logs as a transfer to this address. */
export const FEE_MANAGER = "0xfeec000000000000000000000000000000000000";

/** The protocol gives each token an address that begins so. */
const TOKEN_PREFIX = "0x20c000000000000000000000";

/** No wallet is at such an address. */
export function isSystemAddress(address: Address): boolean {
  return address === FEE_MANAGER || address.startsWith(TOKEN_PREFIX);
}
