import { encodeFunctionData, erc20Abi, maxUint256 } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { describe, expect, test } from "vitest";
import { Withdrawing } from "../../src-core/owner/withdrawing.ts";
import { Facilitated } from "../../src-core/rails/evm/withdraw/facilitated.ts";
import { OwnGas } from "../../src-core/rails/evm/withdraw/own-gas.ts";
import { Relayers } from "../../src-core/rails/relayers.ts";
import { WithdrawalSteps } from "../../src-core/rails/solana/withdrawal-step.ts";
import { POLL_BUSY_MS } from "../../src-core/system/limits.ts";
import { seal, signFor } from "../../src-core/wallet/gate.ts";
import { localSigner } from "../../src-core/wallet/local-signer.ts";
import { signerOn } from "../../src-core/wallet/signer.ts";
import { createCore } from "./in-memory-core.js";
import {
  addressOn,
  BASE,
  ETHEREUM,
  editMessage,
  evmAddress,
  SOLANA,
  solanaAddress,
  TEMPO,
  usdcOn,
  watchedWallet,
} from "./sabotage.js";

const OWN_GAS = { fromBlock: 1, accountNonce: 3, gas: "60000", gasPrice: "10", maxGasPrice: "30", hashes: [] };
const AUTHORIZATION = { fromBlock: 1, nonce: `0x${"01".repeat(32)}`, validAfter: 1, validBefore: 2000 };
const BY_ITSELF = { feePayer: solanaAddress("aa"), opens: false };

const WAYS = {
  "a token with its own gas": { network: BASE, detail: OWN_GAS },
  "a token with its own gas, by EIP-1559": { network: BASE, detail: { ...OWN_GAS, type: "eip1559" } },
  "unused gas": { network: BASE, token: null, detail: OWN_GAS },
  "a token on Tempo": { network: TEMPO, detail: OWN_GAS },
  "a token through a facilitator": { network: BASE, facilitator: "relay.example", detail: AUTHORIZATION },
  "a token on Solana": { network: SOLANA, detail: BY_ITSELF },
  "a token to a new account on Solana": { network: SOLANA, detail: { ...BY_ITSELF, opens: true } },
  "unused SOL": { network: SOLANA, token: null, detail: BY_ITSELF },
  "a token through a facilitator on Solana": {
    network: SOLANA,
    facilitator: "relay.example",
    detail: { feePayer: solanaAddress("fa"), opens: false },
  },
};

/** Each rail's real withdrawer, on a chain where nothing has landed yet. What it sends anywhere is put in `sent`. */
function advanceOn(clock, sent) {
  const send = async (what) => void sent.push(what);
  const kinds = [BASE, SOLANA].map((network) => ({ x402Version: 2, scheme: "exact", network }));
  const transport = async ({ body }) =>
    body
      ? send(body).then(() => Promise.reject(new Error("no answer")))
      : { status: 200, body: [Buffer.from(JSON.stringify({ kinds }))] };
  const deps = { clock, transport, facilitatorUrls: () => ["https://relay.example"] };
  const evm = { head: { timestamp: 1000 }, deep: async () => ({}), read: async () => 0n, nonce: async () => 0 };
  Object.assign(evm, { gasPrice: async () => 10n, gasBalance: async () => 10n ** 18n });
  const solana = { send, state: async () => ({ slot: 1, balances: new Map() }), status: async () => null };
  solana.lifetime = async () => ({ blockhash: solanaAddress("bb"), lastValidBlockHeight: 150 });
  return (withdrawal, dispatch) => {
    // From its first step, which sends it, so that no history has to be read.
    if (withdrawal.network === SOLANA)
      return new WithdrawalSteps(new Relayers(deps)).advance(solana, { ...withdrawal, state: "reserved" }, dispatch);
    if (withdrawal.facilitator) return new Facilitated(deps).advance(evm, withdrawal, dispatch);
    const endpoints = [{ request: (_method, [transaction]) => send(transaction) }];
    return new OwnGas().advance(evm, endpoints, withdrawal, [withdrawal], dispatch);
  };
}

/** Reserves a withdrawal, and gives its first step to `sabotage`. */
async function withdraw(way, sabotage = (advance, ...given) => advance(...given), wallet = watchedWallet()) {
  const { network, token = usdcOn(network), facilitator = null, detail } = WAYS[way];
  const { ledger, clock } = createCore();
  const [signer, sent, stepped] = [signerOn(wallet.signer, network), [], Promise.withResolvers()];
  const advance = (...given) => sabotage(advanceOn(clock, sent), ...given);
  function after(ms) {
    if (ms === POLL_BUSY_MS) stepped.resolve();
    return () => {};
  }
  const withdrawing = new Withdrawing({
    ledger,
    clock: { ...clock, after },
    wallet: { signerOf: async () => signer },
    railOn: () => ({ withdrawer: { advance } }),
  });
  const parties = { network, from: signer.address, to: addressOn(network, "11") };
  const terms = { cause: "owner", ...parties, token, symbol: "USDC", decimals: 6 };
  const { id } = withdrawing.reserve(terms, 5_000_000n, { facilitator, detail, feeInTokenAtomic: 0n });
  await stepped.promise;
  const result = { why: withdrawing.blockerOf(id), signed: wallet.signed, sent };
  return { result, ledger, sign: signFor({ kind: "withdrawal", id }, signer, { ledger, clock }), id };
}

const refused = (why) => ({ why: expect.stringMatching(why), signed: [], sent: [] });
const changing = (change) => (advance, withdrawal, dispatch) =>
  advance(Object.assign(withdrawal, change(withdrawal)), dispatch);
const changingDetail = (changes) => changing(({ detail }) => ({ detail: { ...detail, ...changes } }));
const editing = (edit) => (advance, withdrawal, dispatch) =>
  advance(withdrawal, { ...dispatch, sign: (what) => dispatch.sign(edit(what)) });

describe.for(Object.keys(WAYS))("withdrawing %s", (way) => {
  const { network } = WAYS[way];

  test("what the owner confirmed is signed and sent", async () => {
    const { signed, sent } = (await withdraw(way)).result;
    expect({ signatures: signed.length, sent: sent.length }).toEqual({ signatures: 1, sent: 1 });
  });

  test.for([
    ["amount", () => ({ amountAtomic: "5000001" })],
    ["payee", () => ({ to: addressOn(network, "66") })],
    ["token", () => ({ token: { ...usdcOn(network), address: addressOn(network, "70") } })],
    ...(network === SOLANA
      ? []
      : [["network", ({ token }) => ({ network: ETHEREUM, token: token && { ...token, network: ETHEREUM } })]]),
  ])("another %s signs nothing", async ([field, change]) => {
    expect((await withdraw(way, changing(change))).result).toEqual(refused(`another ${field} than the ledger`));
  });

  test("once it has ended, it is not signed again", async () => {
    const { result, ledger, sign, id } = await withdraw(way);
    ledger.changeWithdrawal(id, { type: "failed", failure: "It expired.", finding: null });
    const [what] = result.signed;
    await expect(sign(what)).rejects.toThrow("no such withdrawal");
  });
});

const editTransaction = (changes) => editing(({ transaction }) => ({ transaction: { ...transaction, ...changes } }));
const approveAll = encodeFunctionData({ abi: erc20Abi, functionName: "approve", args: [evmAddress("66"), maxUint256] });
const [OWN, RELAYED, ON_SOLANA] = ["a token with its own gas", "a token through a facilitator", "a token on Solana"];
const UNKNOWN = "not in a form that Purser signs";

test.for([
  [OWN, "another nonce", changingDetail({ accountNonce: 4 }), "another nonce"],
  [OWN, "more gas", changingDetail({ gas: "60001" }), "another fee"],
  [OWN, "a gas price above its ceiling", changingDetail({ gasPrice: "31", maxGasPrice: "31" }), "another fee"],
  [OWN, "an approval", editTransaction({ data: approveAll }), UNKNOWN],
  [OWN, "gas coin beside the token", editTransaction({ value: 1n }), UNKNOWN],
  [OWN, "a transaction for every chain", editTransaction({ chainId: undefined }), UNKNOWN],
  [OWN, "a delegation of the account", editTransaction({ authorizationList: [] }), UNKNOWN],
  [
    OWN,
    "an authorization, which would move it twice",
    changing(() => ({ facilitator: "relay.example", detail: AUTHORIZATION })),
    "no EIP-3009 authorization",
  ],
  [RELAYED, "another nonce", changingDetail({ nonce: `0x${"02".repeat(32)}` }), "another nonce"],
  [RELAYED, "another expiry", changingDetail({ validBefore: 2001 }), "another expiry"],
  [
    RELAYED,
    "a transaction, which would move it twice",
    changing(() => ({ facilitator: null, detail: OWN_GAS })),
    "no EVM transaction",
  ],
  [ON_SOLANA, "rent that the owner was not shown", changingDetail({ opens: true }), "another rent"],
  [
    ON_SOLANA,
    "a dearer fee",
    editing(editMessage(({ instructions }) => instructions[1].data.set([1], 6))),
    "another fee",
  ],
  [`${RELAYED} on Solana`, "the wallet to pay the fee", changingDetail(BY_ITSELF), "another fee"],
])("withdrawing %s, a withdrawer that asks for %s gets no signature", async ([way, , sabotage, why]) => {
  expect((await withdraw(way, sabotage)).result).toEqual(refused(why));
});

test("a withdrawer cannot make room for another nonce by storing it first", async () => {
  const { result } = await withdraw(OWN, async (advance, withdrawal, dispatch) => {
    const detail = { ...withdrawal.detail, accountNonce: 4 };
    await dispatch.markAsSent(detail);
    return advance({ ...withdrawal, detail }, dispatch);
  });
  expect(result).toEqual(refused("another nonce"));
});

test("a waiting transaction is signed again at a higher price, up to its ceiling", async () => {
  const { result, sign } = await withdraw(OWN);
  const at = (gasPrice) => sign({ transaction: { ...result.signed[0].transaction, gasPrice } });
  await at(30n);
  await expect(at(31n)).rejects.toThrow("another fee");
  expect(result.signed.map(({ transaction }) => transaction.gasPrice)).toEqual([10n, 30n]);
});

test("an EIP-1559 transaction has the same ceiling, and may carry nothing more", async () => {
  const { result, sign } = await withdraw("a token with its own gas, by EIP-1559");
  const changed = (changes) => sign({ transaction: { ...result.signed[0].transaction, ...changes } });
  await changed({ maxFeePerGas: 30n });
  await expect(changed({ maxFeePerGas: 31n })).rejects.toThrow("another fee");
  await expect(changed({ authorizationList: [] })).rejects.toThrow();
  expect(result.signed.map(({ transaction }) => transaction.maxFeePerGas)).toEqual([10n, 30n]);
});

test("once a withdrawal on Solana has been sent, only that very message is signed", async () => {
  const { result, sign } = await withdraw(ON_SOLANA);
  const [first] = result.signed;
  const later = editMessage((message) => Object.assign(message, { lifetimeToken: solanaAddress("cc") }));
  const otherMemo = editMessage(({ instructions }) => instructions.at(-1).data.set([0x21]));
  await expect(sign(later(first))).rejects.toThrow("another blockhash");
  await expect(sign(otherMemo(first))).rejects.toThrow("another digest");
  await sign(first);
  expect(result.signed).toEqual([first, first]);
});

test("a withdrawal's transaction is signed as viem signs it", async () => {
  const key = `0x${"07".repeat(32)}`;
  const { result } = await withdraw("unused gas", undefined, { signer: seal(await localSigner(key)) });
  const transaction = { type: "legacy", chainId: 8453, nonce: 3, gas: 60_000n, gasPrice: 10n };
  expect(result.sent).toEqual([
    await privateKeyToAccount(key).signTransaction({ ...transaction, to: evmAddress("11"), value: 5_000_000n }),
  ]);
});
