import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { findMoney } from "../../src-core/api/owner/find-money.ts";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { createMoving } from "../../src-core/owner/moving.ts";
import { planReplacement } from "../../src-core/owner/plan-replacement.ts";
import { HOUR } from "../../src-core/system/limits.ts";
import { createCore, PAYEE, PAYER } from "./in-memory-core.js";

const [BASE, ETHEREUM] = ["eip155:8453", "eip155:1"];
const usdcOn = (id) => TOKENS.find(({ network, symbol }) => network === id && symbol === "USDC");
const ROUTE = { facilitator: "relayer", detail: {}, fee: null, feeInTokenAtomic: 0n };

/** The real ledger and the real planning, with only Base enabled. Each transfer that is sent lands at once. */
function createOwner(dollarsByNetwork) {
  const core = createCore();
  const { ledger, clock } = core;
  const funds = new Map(Object.entries(dollarsByNetwork).map(([id, sum]) => [`${id} ${PAYER}`, BigInt(sum * 1e6)]));
  const balanceOf = (token, account) =>
    (token === usdcOn(token.network) && funds.get(`${token.network} ${account}`)) || 0n;
  const owner = { ledger, clock, sent: [], read: new Set() };
  const withdrawer = {
    route: async () => ROUTE,
    routeGas: async () => undefined,
    passOn: async () => ({ ...ROUTE, facilitator: "another" }),
    excludes: () => false,
    async advance({ network, from, to, amountAtomic, state }, { markAsSent }) {
      if (state === "sent") return { type: "failed", failure: "It expired.", finding: null };
      await markAsSent({});
      owner.sent.push(`${Number(amountAtomic) / 1e6} on ${network}`);
      funds.set(`${network} ${from}`, 0n).set(`${network} ${to}`, BigInt(amountAtomic));
      return { type: "settled", finding: { block: 1, txHash: "0x1", takenAtomic: amountAtomic } };
    },
  };
  const chain = {
    async refresh(network, account) {
      owner.read.add(network);
      ledger.transaction(() => ledger.settings.set(`cursor ${network} ${account}`, "{}"));
      return true;
    },
    view(id, account) {
      const tokens = TOKENS.filter(({ network }) => network === id);
      const balances = new Map(tokens.map((token) => [token.address, { balance: balanceOf(token, account) }]));
      return { at: core.now, problem: null, head: { timestamp: core.now / 1000 }, balances };
    },
  };
  const wallet = {
    address: PAYER,
    view: { source: "keychain" },
    ready: () => true,
    accountOn: (network, of = wallet.address) => (network.startsWith("solana") ? null : of),
    walletOf: (account) => account,
    describeRetired: ({ retired }) => ({ address: retired }),
    async nextKey() {
      const [retired, successor] = [wallet.address, `0x${String(ledger.head.seq).padStart(40, "b")}`];
      async function takeOver() {
        ledger.noteReplacement({ retired, successor, keptIn: "file", emptiedAt: null });
        wallet.address = successor;
      }
      return { retired, accountOn: () => successor, takeOver };
    },
  };
  const balances = async (_, account, tokens) => tokens.map((token) => ({ balance: balanceOf(token, account) }));
  const parts = { ledger, clock, wallet, chain, tokens: () => TOKENS, railOn: () => ({ withdrawer, balances }) };
  const moving = createMoving({ ...parts, enabledNetworks: () => [BASE] });
  return Object.assign(owner, {
    chain,
    search: () => findMoney({ ...parts, moving, reserving: { read() {} } }),
    async run() {
      for (let tick = 0; tick < 5; tick++, core.now += 1000) {
        moving.start();
        await setImmediate();
      }
    },
    /** Resolves with the networks whose money the owner was told would move. */
    async replace() {
      const { view, carryOut } = await planReplacement(moving, undefined);
      await carryOut();
      await owner.run();
      return view.moves.map(({ networkName }) => networkName);
    },
  });
}

test.for([
  ["has read before", (owner) => owner.chain.refresh(ETHEREUM, PAYER)],
  ["has found money on", (owner) => owner.search()],
])("each replacement moves what is on a network that is not enabled, and that Purser %s", async ([, learn]) => {
  const owner = createOwner({ [BASE]: 5, [ETHEREUM]: 20 });
  await learn(owner);
  for (const _ of ["first", "second"]) {
    expect(await owner.replace()).toEqual(["Base", "Ethereum"]);
    expect(owner.sent.splice(0).sort()).toEqual([`20 on ${ETHEREUM}`, `5 on ${BASE}`]);
  }
  expect(owner.ledger.withdrawals.replacements().map(({ emptiedAt }) => emptiedAt !== null)).toEqual([true, true]);
  expect([...owner.read].sort()).toEqual([ETHEREUM, BASE]);
});

function noteRestore(ledger, at) {
  const { seq } = ledger.head;
  const restored = { savedTs: null, at, seq, countedSeq: seq, isResumed: false };
  ledger.transaction(() => ledger.settings.set("restored", JSON.stringify(restored)));
}

test.for([
  ["reserved", "right", 0],
  ["sent", "right", 0],
  ["reserved", "behind", -HOUR],
  ["sent", "behind", -HOUR],
])(
  "a withdrawal that was %s in a backup is not signed anew after a restore by a clock that was %s, since the old machine may have made it",
  async ([state, , clockError]) => {
    const owner = createOwner({ [BASE]: 20 });
    const { ledger, clock } = owner;
    const token = usdcOn(BASE);
    const terms = { cause: "owner", network: BASE, from: PAYER, to: PAYEE, token, symbol: "USDC", decimals: 6 };
    const amounts = { amountAtomic: "5000000", heldAtomic: "5000000", finding: null, failure: null };
    const createdAt = clock.now() - 60_000;
    ledger.noteWithdrawal({ id: "one", state, createdAt, facilitator: "relayer", detail: {}, ...terms, ...amounts });
    noteRestore(ledger, clock.now() + clockError);
    await owner.run();
    expect([owner.sent, ledger.withdrawals.all().map((one) => one.state)]).toEqual([[], ["failed"]]);
  },
);

test("a replacement moves the money after a restore by a clock that was ahead", async () => {
  const owner = createOwner({ [BASE]: 20 });
  noteRestore(owner.ledger, owner.clock.now() + HOUR);
  await owner.replace();
  expect(owner.sent).toEqual([`20 on ${BASE}`]);
});
