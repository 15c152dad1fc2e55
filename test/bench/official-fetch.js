import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

/** The baseline: the official client on Base Sepolia, with a new wallet. */
export function createOfficialFetch() {
  const account = privateKeyToAccount(generatePrivateKey());
  return wrapFetchWithPayment(fetch, new x402Client().register("eip155:84532", new ExactEvmScheme(account)));
}
