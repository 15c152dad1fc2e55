import data from "./catalog.json" with { type: "json" };

/** An account or a token, in the one spelling that its rail compares. */
export type Address = string;

export interface Network {
  /** CAIP-2, as in "eip155:8453". */
  id: string;
  chainId: number;
  /** The name that x402 v1 uses. */
  slug: string;
  name: string;
  test: boolean;
  /** How much older than the newest block a block must be before Purser relies on it. Networks change their block time. */
  depthSeconds: number;
  rpcUrl: string;
  explorerUrl: string;
}

export interface Token {
  network: string;
  address: Address;
  symbol: string;
  decimals: number;
  /** The token's EIP-712 domain. It is never taken from an invoice. */
  name: string;
  version: string;
  /** Set for a token that its rail can move in only this one way. */
  onlyTransfer?: string;
  /** An ERC-4626 share of a dollar token with the same decimals: its worth is read from the chain. */
  vault?: boolean;
  /** For a token that the owner added. Any other is worth a dollar, or what its vault says. */
  microUsdPerToken?: number;
}

/** Circle's faucet serves the test networks' USDC. */
export const FAUCET_URL = "https://faucet.circle.com";

export const NETWORKS: readonly Network[] = data.map(({ tokens: _, ...network }) => ({
  ...network,
  id: `eip155:${network.chainId}`,
}));

export const TOKENS: readonly Token[] = data.flatMap(({ chainId, tokens }) =>
  tokens.map((token) => ({ ...token, network: `eip155:${chainId}`, address: lowerAddress(token.address) })),
);

export function lowerAddress(address: string): Address {
  return address.toLowerCase();
}

/** By CAIP-2 id or by slug, in any letter case. */
export function findNetwork(name: string): Network | undefined {
  const wanted = name.toLowerCase();
  return NETWORKS.find((network) => network.id === wanted || network.slug === wanted);
}

/** For an id that was already checked against the catalog. */
export function networkOf(id: string): Network {
  const network = findNetwork(id);
  if (!network) throw new Error(`${id} is not in the catalog`);
  return network;
}
