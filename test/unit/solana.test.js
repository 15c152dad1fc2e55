import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { digestOf } from "../../src-core/rails/solana/detail.ts";
import { solana } from "../../src-core/rails/solana/rail.ts";
import { HOUR, POLL_IDLE_MS } from "../../src-core/system/limits.ts";

const token = TOKENS.find(({ network }) => network.startsWith("solana:EtWT"));
const [payer, payTo, feePayer, blockhash] = ["4", "5", "6", "7"].map((digit) => digit.repeat(44));

function read(changes, extra = {}, scheme = "exact") {
  const accepted = { network: token.network, asset: token.address, amount: "10000", payTo, ...changes };
  return solana.readOffer({ protocol: "x402", version: 2, scheme, accepted, extra: { feePayer, ...extra } }, TOKENS);
}

test("an offer that could not be paid as written is refused by name", () => {
  const flaws = [
    read({ asset: token.address.toLowerCase() }),
    read({ network: "solana" }),
    read({ payTo: token.address }),
    read({ amount: String(2n ** 64n) }),
    read({}, { feePayer: undefined }),
    read({}, { memo: "é".repeat(129) }),
    read({}, {}, "upto"),
  ];
  expect(flaws.map(({ cause }) => cause).join(" ")).toBe(
    "unknown_asset asset_network_mismatch bad_payee bad_amount bad_fee_payer bad_memo unsupported_scheme_upto",
  );
});

test("equal purchases differ, and none outlives the policy's limit or makes the wallet pay the fee", () => {
  const head = { slot: 1, lifetime: { blockhash, lastValidBlockHeight: 150 } };
  const view = { problem: null, head, balances: new Map([[token.address, { balance: 1n }]]) };
  const used = new Set();
  const funds = { payer, now: 0, lifetimeSeconds: 90, view, isUsed: (nonce) => used.has(nonce) };
  const offer = read({}, { memo: "order" });
  for (let count = 0; count < 500; count++) used.add(solana.authorize(offer, funds).nonce);
  expect(used.size).toBe(500);
  expect(solana.authorize(offer, { ...funds, lifetimeSeconds: 60 }).rule).toBe("maxAuthorizationSeconds");
  expect(solana.authorize(offer, { ...funds, payer: feePayer }).code).toBe("unsupported_terms");
});

test("a stored payment gives the same bytes in every version, since others would be a second payment", async () => {
  const detail = { blockhash, lastValidBlockHeight: 150, memo: "order", computeUnits: 20_000 };
  const { payload } = await solana.credential(read(), { payer, detail }, async () => `0x${"ab".repeat(64)}`);
  expect(digestOf(payload.transaction)).toMatchInlineSnapshot(
    `"0x0b7c66322d616ef23ac241a2a179b5e9d6e0dd3c1f88f671b8ff3e6d78ea87a2"`,
  );
});

test("an idle day takes fewer than 5,000 requests", async ({ onTestFinished }) => {
  const { startSolanaChain } = await import("../rig/solana-chain.js");
  const chain = await startSolanaChain();
  onTestFinished(chain.stop);
  let now = 0;
  const deps = { transport, clock: { monotonic: () => now }, tokens: () => TOKENS, endpointUrls: () => [chain.url] };
  const observer = solana.connect({ ...deps, withdrawals: () => [] }).observer(chain.network, payer);
  for (let cursor; now < HOUR; now += POLL_IDLE_MS)
    ({ cursor } = await observer.observe({ expiringBefore: () => [] }, cursor));
  expect(chain.requests.some(({ method }) => method === "getSignaturesForAddress")).toBe(true);
  expect(24 * chain.requests.length).toBeLessThan(5000);
});

async function transport({ url, method, body }) {
  const response = await fetch(url, { method, body });
  return { status: response.status, body: Readable.fromWeb(response.body) };
}
