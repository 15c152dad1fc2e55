import { networkOf } from "../../../money/catalog.ts";
import type { Transport } from "../../../net/transport.ts";
import { trackEndpoints } from "../../endpoints.ts";
import type { RpcRequest } from "../../rpc-request.ts";
import type { ChainReader } from "./chain-reader.ts";
import { createRpcReader } from "./rpc-reader.ts";

/** A reader, with the way to ask its endpoint for anything else. */
export type Endpoint = ChainReader & { request: RpcRequest };

export type CreateReader = typeof createRpcReader;

/** The readers for a network's endpoints. */
export function createEndpoints(
  transport: Transport,
  urlsOf: (network: string) => readonly string[] | undefined,
  createReader: CreateReader = createRpcReader,
): (network: string) => Endpoint[] {
  return trackEndpoints(transport, urlsOf, (network, host, request) => ({
    ...createReader(networkOf(network), host, request),
    request,
  }));
}
