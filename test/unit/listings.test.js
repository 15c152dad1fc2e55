import { expect, test } from "vitest";
import { judge } from "../../src-core/discovery/judge.ts";
import { readSiteDocument } from "../../src-core/discovery/read-origin.ts";
import { entriesOf } from "../../src-core/discovery/read-purchase.ts";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { createCore, PAYEE } from "./in-memory-core.js";

const [TEMPO, TEMPO_TEST] = ["eip155:4217", "eip155:42431"];
const tokenOf = (symbol) => TOKENS.find((token) => token.network === TEMPO && token.symbol === symbol).address;

function verdictOn(listing, policy = {}, network = TEMPO) {
  const core = createCore({ networks: { [network]: {} }, ...policy });
  const tightening = { testOnly: false, mandate: null, maxMicroUsd: null };
  return judge({ ...core, rules: core.rules(), networks: [network] }, listing, { agent: "agent", tightening });
}

function readSite(document) {
  return readSiteDocument({ url: "https://a.example/", bytes: Buffer.from(JSON.stringify(document)) }, TOKENS);
}

function operation(info, more) {
  return readSite({ paths: { "/x": { get: { "x-payment-info": info } } }, ...more })[0];
}

function onTempo(symbol) {
  return operation({ intent: "charge", method: "tempo", currency: tokenOf(symbol), amount: "10000" });
}

function purchased(terms, receipt) {
  const quote = { scheme: "exact", network: TEMPO, asset: tokenOf("USDC.e"), payTo: PAYEE, amountAtomic: "10000" };
  const call = { outcome: "paid_delivered", agent: "agent", method: "GET", url: "https://a.example/x", notes: [] };
  return entriesOf({ ...call, quote: { ...quote, priceMicroUsd: "10000", ...terms }, ...receipt })[0].listing;
}

test("a past purchase's price includes the network's fee if the wallet paid that, as its quote did", () => {
  const policy = { approval: { thresholdUsd: 0.02 } };
  expect(verdictOn(purchased({ maxFeeAtomic: "20000", priceMicroUsd: "30000" }), policy)).toMatchObject({
    priceUsd: 0.03,
    priceIs: "maximum",
    maxFeeUsd: 0.02,
    decision: "would_ask",
  });
  expect(verdictOn(purchased(), policy)).toEqual({ priceUsd: 0.01, network: TEMPO, decision: "would_pay" });
});

test.for([
  [{}, "would_pay"],
  [{ approval: { thresholdUsd: 0.02 } }, "unknown"],
  [{ caps: { perCallUsd: 0.02 } }, "unknown"],
  [{ approval: { thresholdUsd: 0.005 } }, "would_ask"],
  [{ caps: { perCallUsd: 0.005 } }, "would_deny"],
])("a listing that does not say who pays Tempo's fee is, under %j, %s", ([policy, decision]) => {
  expect(verdictOn(onTempo("USDC.e"), policy)).toMatchObject({
    priceUsd: 0.01,
    priceIs: "minimum",
    decision,
    why: expect.stringContaining(decision === "would_deny" ? "$0.005" : "$0.02"),
  });
});

test("a token that has one address on two networks does not say which of them is meant", () => {
  const { decision, network, priceUsd } = verdictOn(onTempo("pathUSD"), {}, TEMPO_TEST);
  expect([decision, network, priceUsd]).toEqual(["unknown", undefined, 0.01]);
});

test("a purchased tool keeps its name when its server's URL has a query", () => {
  const { url, text } = purchased({}, { method: "MCP", url: "https://a.example/mcp?key=sesame#forecast" });
  expect([url, text]).toEqual(["https://a.example/mcp", { tool: "forecast" }]);
});
