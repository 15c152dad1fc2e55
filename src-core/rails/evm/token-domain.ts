import type { Hex } from "viem";
import { networkOf, type Token } from "../../money/catalog.ts";

export interface TokenDomain {
  name: string;
  version: string;
  chainId: number;
  verifyingContract: Hex;
}

export function tokenDomain(token: Token): TokenDomain {
  const { chainId } = networkOf(token.network);
  return { name: token.name, version: token.version, chainId, verifyingContract: token.address as Hex };
}
