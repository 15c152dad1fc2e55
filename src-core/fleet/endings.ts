import type { Offer } from "../invoice/offer.ts";
import { type Address, networkOf } from "../money/catalog.ts";
import type { Transport } from "../net/transport.ts";
import { hasLapsed } from "../payment/lapse.ts";
import type { ReservedPayment } from "../payment/payment.ts";
import type { Policy } from "../policy/schema.ts";
import { readDeepNonces } from "../rails/evm/watch/deep-nonces.ts";
import { createEndpoints, type Endpoint } from "../rails/evm/watch/endpoints.ts";
import type { Trace } from "../rails/solana/terms.ts";
import { createTempoReader } from "../rails/tempo/reader.ts";

/** What a member tells the fleet of a payment, so that the admin can find it on the chain. */
export interface Terms {
  network: string;
  token: Address;
  transfer: Offer["transfer"];
  payer: Address;
  nonce: string;
  validBefore: number;
  trace?: Trace;
}

/** Undefined where the chain has not decided. */
type Ending = "settled" | "lapsed" | undefined;

async function byNonces(
  readers: Endpoint[],
  network: string,
  holds: { id: string; terms: Terms }[],
): Promise<Ending[]> {
  const payments = holds.map(({ id, terms }) => {
    // Only raw balances are read, so the decimals do not matter.
    const token = { network, address: terms.token, decimals: 0 };
    const offer = { transfer: terms.transfer, token };
    return { id, state: "sent", offer, reservation: terms } as unknown as ReservedPayment;
  });
  const { timestamp, used } = await Promise.any(readers.map((reader) => readDeepNonces(reader, network, payments)));
  return holds.map(({ terms }, index) => {
    if (used[index]) return "settled";
    return hasLapsed(terms, used[index], timestamp) ? "lapsed" : undefined;
  });
}

/** Asks the policy's endpoints how each of one network's holds ended. It rejects if none can be read. */
export async function readEndings(
  transport: Transport,
  policy: Policy,
  network: string,
  holds: { id: string; terms: Terms }[],
): Promise<Ending[]> {
  const endpointUrls = (id: string): readonly string[] | undefined => policy.networks.get(id);
  const { rail } = networkOf(network);
  if (rail !== "solana") {
    const endpoints = createEndpoints(transport, endpointUrls, rail === "tempo" ? createTempoReader : undefined);
    return byNonces(endpoints(network), network, holds);
  }
  const { endingsOf } = await import("../rails/solana/abandoned.ts");
  const { Nodes } = await import("../rails/solana/node.ts");
  const abandoned = holds.map(({ terms }) => terms);
  return endingsOf(new Nodes({ transport, endpointUrls }), network, abandoned);
}
