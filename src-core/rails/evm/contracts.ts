import type { Hex } from "viem";

/** These contracts have one address on every network. Like a token's domain, none is taken from an invoice. */
export const PERMIT2: Hex = "0x000000000022d473030f116ddee9f6b43ac78ba3";
export const PERMIT2_PROXIES: Readonly<Record<"exact" | "upto", Hex>> = {
  exact: "0x402085c248eea27d92e8b30b2c58ed07f9e20001",
  upto: "0x4020a4f3b7b90cca423b9fabcc0ce57c6c240002",
};
