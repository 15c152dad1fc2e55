import { pad, toHex } from "viem";
import { expect, test } from "vitest";
import { RpcError } from "../../src-core/rails/rpc-error.ts";
import { Fates } from "../../src-core/rails/tempo/fates.ts";
import { TRANSFER_EVENT } from "../../src-core/rails/tempo/transfers.ts";

const [TOKEN, PAYER, OTHER] = ["20", "cd", "ef"].map((byte) => `0x${byte.repeat(20)}`);
const NOW = 10_000;
/** The first block that could have taken the payment, at one block a second. */
const FIRST = 8700;
const payment = {
  id: "one",
  state: "sent",
  offer: { token: { address: TOKEN } },
  reservation: { payer: PAYER, nonce: pad("0x01"), validBefore: FIRST + 300 },
};

/** An endpoint with no old balances, which gives `logRange` blocks of logs at most. A stranger paid in block `transferAt`. */
async function wasMade({ logRange, transferAt }) {
  const block = async (number) => ({ number, timestamp: number, hash: toHex(number) });
  const reader = { head: () => block(NOW), block, logs: async () => [], state: async () => ({ isLatest: true }) };
  const topics = [TRANSFER_EVENT, pad(OTHER), pad(OTHER)];
  const place = { blockNumber: toHex(transferAt), transactionHash: "0x01", logIndex: "0x0" };
  async function request(_, [{ fromBlock, toBlock }]) {
    if (toBlock - fromBlock >= logRange) throw new RpcError("refused", "refused eth_getLogs");
    return fromBlock <= transferAt && transferAt <= toBlock ? [{ address: TOKEN, topics, data: "0x1", ...place }] : [];
  }
  return (await new Fates(reader, request).of([payment], NOW, 1))[0];
}

test.for([
  ["a busy token whose logs come a block at a time", { logRange: 1, transferAt: FIRST - 1 }],
  ["a quiet token whose logs come ten blocks at a time", { logRange: 10, transferAt: FIRST - 200 }],
])("an unpaid Tempo payment is not held for good in %s", async ([, endpoint]) => {
  expect(await wasMade(endpoint)).toBe(false);
});

test("a transfer that is newer than a Tempo payment's first block does not show that its logs are kept", async () => {
  expect(await wasMade({ logRange: 10_000, transferAt: FIRST + 1 })).toBeNull();
});
