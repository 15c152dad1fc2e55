import { networkOf } from "../../../money/catalog.ts";
import type { Transport } from "../../../net/transport.ts";
import type { ChainReader } from "./chain-reader.ts";
import { createRpcReader } from "./rpc-reader.ts";
import { createRpcRequest, type RpcRequest } from "./rpc-request.ts";

/** A reader, with the way to ask its endpoint for anything else. */
export type Endpoint = ChainReader & { request: RpcRequest };

export type CreateReader = typeof createRpcReader;

/**
 * The readers for a network's endpoints. A network that the policy no longer lists keeps the ones that it last had,
 * or gets the catalog's, so that money still held there is not held for ever.
 */
export function createEndpoints(
  transport: Transport,
  urlsOf: (network: string) => readonly string[] | undefined,
  createReader: CreateReader = createRpcReader,
): (network: string) => Endpoint[] {
  const known = new Map<string, { urls: readonly string[]; readers: Endpoint[] }>();
  return (id) => {
    const network = networkOf(id);
    const last = known.get(id);
    const urls = urlsOf(id) ?? last?.urls ?? [network.rpcUrl];
    if (last && last.urls.join() === urls.join()) return last.readers;
    const readers = urls.map((url) => {
      const request = createRpcRequest(transport, url);
      return { ...createReader(network, new URL(url).host, request), request };
    });
    known.set(id, { urls, readers });
    return readers;
  };
}
