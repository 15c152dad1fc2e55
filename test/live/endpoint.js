import { domainSeparator, parseAbi } from "viem";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { systemResolver } from "../../src-core/net/address.ts";
import { createHttpTransport } from "../../src-core/net/http-transport.ts";
import { tokenDomain } from "../../src-core/rails/evm/token-domain.ts";
import { decodeAnswers, encodeCalls } from "../../src-core/rails/evm/watch/call-batch.ts";
import { createRpcRequest } from "../../src-core/rails/rpc-request.ts";
import { check } from "./wait.js";

/** Purser's own way out, so that a service is met as the core meets it, proxies and rate limits included. */
export const transport = createHttpTransport(systemResolver);

const abi = parseAbi([
  "function balanceOf(address) view returns (uint256)",
  "function decimals() view returns (uint8)",
  "function DOMAIN_SEPARATOR() view returns (bytes32)",
]);
export const onToken = ({ address }, functionName, ...args) => ({ address, abi, functionName, args });

export function openEndpoint(url) {
  const request = createRpcRequest(transport, url);
  const ask = (method, ...params) =>
    request(method, params).catch(({ message }) => Promise.reject(new Error(`${new URL(url).host} ${message}.`)));
  /** Every result is of one block, and comes with that block's time and chain id. */
  async function call(calls) {
    const answers = decodeAnswers(calls, await ask("eth_call", { data: encodeCalls(calls) }, "latest"));
    check(answers, "The endpoint does not run an eth_call that has no `to`.");
    return answers;
  }
  return { request, ask, call };
}

/** How an EVM chain, or any of its tokens, differs from Purser's catalog. Undefined if it does not. */
export async function mismatchOf(endpoint, network, tokens = TOKENS.filter((one) => one.network === network.id)) {
  const facts = tokens.flatMap((token) => {
    const isSignedFor = token.name !== "" && !token.onlyTransfer;
    const domain = isSignedFor && { DOMAIN_SEPARATOR: domainSeparator({ domain: tokenDomain(token) }) };
    return Object.entries({ decimals: token.decimals, ...domain }).map(([name, listed]) => ({ token, name, listed }));
  });
  const { chainId, results } = await endpoint.call(facts.map(({ token, name }) => onToken(token, name)));
  if (chainId !== network.chainId) return `The endpoint serves chain ${chainId}, which is not ${network.name}.`;
  const other = facts.find(({ listed }, at) => results[at] !== listed)?.token;
  return other && `The contract at ${other.address} is not the ${other.symbol} of ${network.name}.`;
}
