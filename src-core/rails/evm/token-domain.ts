import type { Hex, TypedDataDomain } from "viem";
import { networkOf, type Token } from "../../money/catalog.ts";

export function tokenDomain(token: Token): TypedDataDomain {
  const { chainId } = networkOf(token.network);
  return { name: token.name, version: token.version, chainId, verifyingContract: token.address as Hex };
}
