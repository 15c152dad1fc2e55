import { networkOf } from "../money/catalog.ts";
import type { ChainAccess } from "./rail.ts";
import { createRpcRequest, type RpcRequest } from "./rpc-request.ts";

/**
 * What `connect` makes of each of a network's endpoints: the same list for as long as their URLs stay. A network that the policy
 * no longer lists keeps the ones that it last had, or gets the catalog's, so that money still held there is not held for ever.
 */
export function trackEndpoints<T>(
  { transport, endpointUrls }: ChainAccess,
  connect: (network: string, host: string, request: RpcRequest) => T,
): (network: string) => T[] {
  const known = new Map<string, { urls: readonly string[]; endpoints: T[] }>();
  return (network) => {
    const last = known.get(network);
    const urls = endpointUrls(network) ?? last?.urls ?? [networkOf(network).rpcUrl];
    if (last?.urls.join() === urls.join()) return last.endpoints;
    const endpoints = urls.map((url) => connect(network, new URL(url).host, createRpcRequest(transport, url)));
    known.set(network, { urls, endpoints });
    return endpoints;
  };
}
