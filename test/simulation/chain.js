import { x402UptoPermit2ProxyABI, x402UptoPermit2ProxyAddress } from "@x402/evm";
import { encodeFunctionData, toHex } from "viem";
import { networkOf } from "../../src-core/money/catalog.ts";
import { RpcError } from "../../src-core/rails/rpc-error.ts";

const FUNDS = 10n ** 12n;

/**
 * A chain, and an endpoint for it with the habits of real ones. Blocks are kept as runs, so that months of them cost
 * nothing. An event is an authorization that was spent or cancelled, or money that moved in some other way.
 */
export function createChain(time, token, payer) {
  const { depthSeconds } = networkOf(token.network);
  let made = 0;
  const runs = [];
  let events = [];
  const seconds = () => Math.floor(time.real / 1000);
  const height = () => (runs.at(-1)?.last ?? -1) + 1;

  function blockOf(number) {
    const { id, last, endsAt, stepMs } = runs.findLast(({ first }) => first <= number);
    const timestamp = Math.floor((endsAt - (last - number) * stepMs) / 1000);
    return { number, hash: `0x${id.toString(16)}f${number.toString(16).padStart(12, "0")}`, timestamp };
  }

  /** Mines empty blocks, `stepMs` apart, of which the last is now. */
  const mineRun = (count, stepMs) =>
    void runs.push({ id: ++made, first: height(), last: height() + count - 1, endsAt: time.real, stepMs });

  function mine(event) {
    mineRun(1, 0);
    if (event) events.push({ ...event, block: height() - 1, at: seconds(), txHash: toHex(++made, { size: 32 }) });
  }
  mineRun(8, 2000);
  const eventFor = (nonce, upTo = Infinity) => events.find((event) => event.nonce === nonce && event.block <= upTo);
  const isLive = ({ nonce, validBefore }) => !eventFor(nonce) && seconds() < validBefore;
  const sumOf = (some) => some.reduce((sum, { charged }) => sum + charged, 0n);
  const balanceAt = (block) => chain.funds.wallet - sumOf(events.filter((event) => event.block <= block));
  const reserveMoves = (upTo = Infinity) =>
    events.flatMap(({ fromReserve, ...place }) =>
      fromReserve && place.block <= upTo ? { ...place, ...fromReserve } : [],
    );
  const reserveBalance = (upTo) => reserveMoves(upTo).reduce((left, { amount }) => left - amount, chain.funds.reserve);
  const reserveUse = (nonce, upTo) => reserveMoves(upTo).find((move) => move.nonce === nonce);

  /** `work` is given the newest block of the backend that the request reaches. */
  const answering =
    (later) =>
    (work) =>
    (...query) =>
      later(() => {
        const lags = ++chain.requests % chain.habits.lagEvery === 0;
        if (chain.fault === "down") throw new RpcError("unreachable", "is down");
        return work(height() - 1 - (chain.fault === "behind" ? 5 : lags ? 2 : 0), ...query);
      });

  function logsOf({ block, at, txHash, nonce, to, charged, cancelled, metered }) {
    const place = { token: token.address, block, txHash, blockTime: at * 1000 };
    if (cancelled) return [{ ...place, logIndex: 0, kind: "cancelled", nonce }];
    return [
      ...(nonce && !metered ? [{ ...place, logIndex: 0, kind: "used", nonce }] : []),
      ...(to ? [{ ...place, logIndex: 1, kind: "transfer", to, amount: charged }] : []),
    ];
  }

  function calldataOf({ nonce, amount, charged, to, validBefore }) {
    const permit = { permitted: { token: token.address, amount }, nonce: BigInt(nonce), deadline: BigInt(validBefore) };
    return encodeFunctionData({
      abi: x402UptoPermit2ProxyABI,
      functionName: "settle",
      args: [permit, charged, payer, { to, facilitator: to, validAfter: 0n }, "0x"],
    });
  }

  const chain = {
    /** "down", "behind", "forgetful" or undefined. */
    fault: undefined,
    /** As in test/rig/rpc-proxy.js. */
    habits: {},
    /** How many the endpoint has had. */
    requests: 0,
    /** What each held before the first block. */
    funds: { wallet: FUNDS, reserve: 0n },
    mine,
    mineRun,
    height,
    eventFor,
    isLive,
    /** The nonces that were ever spent, though a reorganisation may have undone it. */
    everTaken: new Set(),
    settle(authorization, charged) {
      if (!isLive(authorization) || seconds() <= authorization.validAfter || charged > balanceAt(Infinity)) return;
      chain.everTaken.add(authorization.nonce);
      mine({ ...authorization, charged });
    },
    cancel: (authorization) =>
      !authorization.metered &&
      !eventFor(authorization.nonce) &&
      mine({ ...authorization, cancelled: true, charged: 0n }),
    /** Takes money out without an authorization. With no payee it leaves no log, and a negative amount is a deposit. */
    send: (charged, to) => mine({ charged, to }),
    /** Replaces the newest blocks with empty ones, but none that is deep. */
    reorganise(count) {
      const newest = blockOf(height() - 1).timestamp;
      let undone = 0;
      for (; undone < count && newest - blockOf(height() - 1).timestamp < depthSeconds; undone++) {
        const run = runs.pop();
        if (run.last > run.first) runs.push({ ...run, last: run.last - 1, endsAt: run.endsAt - run.stepMs });
      }
      events = events.filter(({ block }) => block < height());
      mineRun(undone, 0);
    },
    moved: () => sumOf(events.filter(({ nonce }) => nonce)),
    reserveMoves,
    reserveBalance,
    /** Sends a transfer that the reserve's key has signed. The token's rules alone decide. */
    takeFromReserve({ to, amountAtomic, nonce, validAfter, validBefore }) {
      const amount = BigInt(amountAtomic);
      if (reserveUse(nonce) || seconds() <= validAfter || seconds() >= validBefore || amount > reserveBalance()) return;
      mine({ charged: to === payer ? -amount : 0n, fromReserve: { to, amount, nonce } });
    },
    reserveReader: (later) => ({
      read: answering(later)((block, _token, _account, noncesAt) => {
        const { timestamp } = blockOf(block);
        const used = new Set(noncesAt(timestamp).filter((nonce) => reserveUse(nonce, block)));
        return { seconds: timestamp, block, balance: reserveBalance(block), used };
      }),
      find: ({ nonce }) =>
        later(() => {
          const { to, amount, block, txHash } = reserveUse(nonce) ?? {};
          return to && { to, amountAtomic: String(amount), finding: { block, txHash } };
        }),
    }),
    reader(later) {
      const answer = answering(later);
      const isPruned = (number, newest, kept = Infinity) => number < newest - kept;
      return {
        name: "simulated",
        head: answer(blockOf),
        block: answer((newest, number) =>
          number > newest || isPruned(number, newest, chain.habits.keepsBlocks) ? null : blockOf(number),
        ),
        logs: answer((newest, _payer, tokens, from, to) => {
          const { logRange, keepsBlocks, keepsLogs = keepsBlocks } = chain.habits;
          if (to > newest || to - from >= logRange || isPruned(from, newest, keepsLogs))
            throw new RpcError("refused", "refused eth_getLogs");
          if (chain.fault === "forgetful" || !tokens.includes(token.address)) return [];
          return events.filter(({ block }) => block >= from && block <= to).flatMap(logsOf);
        }),
        transaction: answer((_newest, hash) => {
          const event = events.find(({ txHash }) => txHash === hash);
          return event?.nonce ? { to: x402UptoPermit2ProxyAddress, input: calldataOf(event) } : null;
        }),
        state: answer((newest, payments, asked, { reserve } = {}) => {
          const { latestOnly, keepsBlocks, keepsState = keepsBlocks } = chain.habits;
          const isLatest = latestOnly === "refuses" || asked > newest || isPruned(asked, newest, keepsState);
          const block = isLatest || latestOnly ? newest : asked;
          const ofToken = { balance: balanceAt(block), ...(reserve && { reserveBalance: reserveBalance(block) }) };
          const taken = reserve?.taken.filter(({ nonce }) => reserveUse(nonce, block));
          return {
            timestamp: blockOf(block).timestamp,
            isLatest,
            reserveTotal: taken?.reduce((sum, { amountAtomic }) => sum + BigInt(amountAtomic), ofToken.reserveBalance),
            balances: [
              { ...ofToken, permit2Allowance: FUNDS, permitNonce: 0n, matchesCatalog: true, assetsPerShare: null },
            ],
            used: payments.map(({ reservation }) => eventFor(reservation.nonce, block) !== undefined),
          };
        }),
      };
    },
  };
  return chain;
}
