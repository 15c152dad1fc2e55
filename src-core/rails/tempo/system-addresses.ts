import type { Address } from "../../money/catalog.ts";

/** Every fee shows in the logs as a transfer to this address. */
export const FEE_MANAGER = "0xfeec000000000000000000000000000000000000";

/** Whether it is one of the protocol's own tokens (TIP-20), which alone carry memos and pay fees. */
export function isNativeToken(address: Address): boolean {
  return address.startsWith("0x20c000000000000000000000");
}

/** No wallet is at such an address. */
export function isSystemAddress(address: Address): boolean {
  return address === FEE_MANAGER || isNativeToken(address);
}
