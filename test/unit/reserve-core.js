import { TOKENS } from "../../src-core/money/catalog.ts";
import { dayOf, nonceOf } from "../../src-core/payment/reserve.ts";
import { Purchases } from "../../src-core/purchase/purchases.ts";
import { createReserveRail } from "../../src-core/rails/evm/reserve.ts";
import { readAddress } from "../../src-core/rails/evm/withdraw/destination.ts";
import { Reserving } from "../../src-core/reserve/reserving.ts";
import { createCore, PAYER } from "./in-memory-core.js";

export const [USDC] = TOKENS;
export const RESERVE = `0x${"bb".repeat(20)}`;
export const HOME = `0x${"cc".repeat(20)}`;
export const CENT = 10_000n;

/** A token that keeps EIP-3009's rules, but checks no signature. Each second is a block. */
function createToken(core) {
  const token = {
    balances: {},
    used: new Set(),
    moves: [],
    seconds: () => Math.floor(core.now / 1000),
    of: (account) => token.balances[account] ?? 0n,
    /** False if it reverts. */
    send({ from, to, value, validAfter, validBefore, nonce }) {
      const [payer, payee, amount] = [from.toLowerCase(), to.toLowerCase(), BigInt(value)];
      const isInTime = token.seconds() > Number(validAfter) && token.seconds() < Number(validBefore);
      if (!isInTime || token.used.has(`${payer} ${nonce}`) || token.of(payer) < amount) return false;
      token.used.add(`${payer} ${nonce}`);
      token.balances[payer] -= amount;
      token.balances[payee] = token.of(payee) + amount;
      token.moves.push({ from: payer, to: payee, amount, nonce });
      return true;
    },
    /** A reorganisation that drops the last transfer. */
    undo() {
      const { from, to, amount, nonce } = token.moves.pop();
      token.used.delete(`${from} ${nonce}`);
      token.balances[from] += amount;
      token.balances[to] -= amount;
    },
  };
  return token;
}

/** The real purchase path, ledger and reserve, over that token. `core.relay` is the relayer, and `core.pass` lets time go by. */
export function createReserveCore(policy = {}) {
  const core = createCore({ approval: { thresholdUsd: 1 }, ...policy });
  const { ledger, clock } = core;
  const token = createToken(core);
  const timers = new Set();
  clock.after = (ms, run) => {
    const timer = { at: core.now + ms, run };
    timers.add(timer);
    return () => timers.delete(timer);
  };
  let view = null;
  core.chain = {
    view: () => view,
    async refresh() {
      const balances = new Map([
        [USDC.address, { balance: token.of(PAYER), reserveBalance: token.of(ledger.reserves.open()?.address) }],
      ]);
      view = { at: clock.now(), problem: null, head: { timestamp: token.seconds() }, balances };
      return true;
    },
  };
  const reserve = {
    ...createReserveRail(() => []),
    async read(_, account, noncesAt) {
      const seconds = token.seconds();
      const used = new Set(noncesAt(seconds).filter((nonce) => token.used.has(`${account} ${nonce}`)));
      return { seconds, block: seconds, balance: token.of(account), used };
    },
    isInUse: async (_, account) => token.of(account) > 0n,
    find: async () => undefined,
  };
  const withdrawer = { readDestination: async (text) => readAddress(text, TOKENS) };
  Object.assign(core, { token, handed: [], relay: (authorization) => void token.send(authorization) });

  /** Also what a restart does. */
  core.start = () => {
    core.reserving?.stop();
    core.reserving = new Reserving({
      ...{ ledger, clock, chain: core.chain, wallet: core.wallet },
      railOn: () => ({ reserve, withdrawer }),
      relayers: {
        submit: async (_, { authorization }) => core.handed.push(authorization) && core.relay(authorization),
      },
      hasRelayer: () => true,
      enabledNetworks: () => [USDC.network],
      onChange() {},
    });
    core.purchases = new Purchases({ ...core.deps, draws: core.reserving });
    core.reserving.start();
  };
  core.pass = async (seconds) => {
    for (let tenths = 0; tenths < seconds * 10; tenths++) {
      await new Promise(setImmediate);
      core.now += 100;
      for (const timer of [...timers]) if (timer.at <= core.now && timers.delete(timer)) timer.run();
    }
  };
  /** Lets time go by until `work` is over. */
  core.await = async (work) => {
    let isOver = false;
    const result = work.finally(() => (isOver = true));
    result.catch(() => {});
    while (!isOver) await core.pass(0.1);
    return result;
  };
  /** A reserve of 50 cents a day that no key was needed for. */
  core.addReserve = (cents, changes) => {
    const brakeAtomic = Array.from({ length: 16 }, (_, step) => String(CENT << BigInt(15 - step)));
    const sizesAtomic = [50n, 25n, 1n].map((size) => String(size * CENT));
    const days = { firstDay: dayOf(token.seconds()), days: 100 };
    const terms = { address: RESERVE, token: USDC, wallet: PAYER, home: HOME, sizesAtomic, brakeAtomic, ...days };
    const blank = Buffer.alloc(65 * 300, 1).toString("base64");
    ledger.noteReserve({ type: "agreed", terms: { ...terms, ...changes } });
    ledger.noteReserve({ type: "signed", address: RESERVE, signatures: { draws: blank, brake: blank } });
    token.balances[RESERVE] = BigInt(cents) * CENT;
  };
  /** As a thief would. */
  core.takeDraw = (from = RESERVE) => {
    const times = { validAfter: 0, validBefore: Infinity };
    return token.send({ from, to: PAYER, value: 50n * CENT, nonce: nonceOf("draw", dayOf(token.seconds())), ...times });
  };
  core.start();
  return core;
}
