import { getBase58Decoder } from "@solana/kit";
import { getMintEncoder, getTokenEncoder, TOKEN_PROGRAM_ADDRESS } from "@solana-program/token";
import { RpcError } from "../../../src-core/rails/rpc-error.ts";

const FUNDS = 10n ** 12n;
const [BLOCK_MS, BLOCKHASH_BLOCKS, FINAL_AFTER] = [400, 150, 32];

/** Some slots have no block, so a slot is not a height. */
const slotOf = (height) => height + Math.floor(height / 10);
const named = (number, size) => getBase58Decoder().decode(Buffer.from(String(number).padStart(size, "x")));
const account = (bytes) => ({
  ...{ owner: TOKEN_PROGRAM_ADDRESS, lamports: 1, executable: false },
  data: [Buffer.from(bytes).toString("base64"), "base64"],
});

/**
 * A cluster, and an endpoint for it. It makes blocks at its own pace, and sometimes none, so a transaction can outlive
 * any forecast. The endpoint takes its habits from the EVM one's, and reads them as lag and pruning.
 */
export function createChain(time, token, payer, random) {
  let [height, minedAt, madeAt, pace] = [1000, time.real, time.real, 1];
  let events = [];
  const lastHeights = new Map();
  const eventFor = (nonce) => events.find((event) => event.nonce === nonce);
  const isLive = ({ nonce, blockhash }) => !eventFor(nonce) && height <= lastHeights.get(blockhash);
  const sumOf = (some) => some.reduce((sum, { charged }) => sum + charged, 0n);
  const balanceAt = (top) => FUNDS - sumOf(events.filter((event) => event.height <= top));
  const mint = account(
    getMintEncoder().encode({
      ...{ mintAuthority: null, freezeAuthority: null, isInitialized: true },
      ...{ supply: FUNDS, decimals: token.decimals },
    }),
  );

  function accountsAt(top) {
    const clock = Buffer.alloc(40);
    clock.writeBigInt64LE(BigInt(Math.floor((madeAt - (height - top) * BLOCK_MS) / 1000)), 32);
    const own = getTokenEncoder().encode({
      ...{ mint: token.address, owner: payer, amount: balanceAt(top), state: 1 },
      ...{ delegate: null, delegatedAmount: 0, isNative: null, closeAuthority: null },
    });
    return [account(clock), account(own), mint];
  }

  function landed({ height: at, seconds, wire, source, to, charged }) {
    const balance = (accountIndex, owner, amount) => ({
      ...{ accountIndex, owner, mint: token.address },
      uiTokenAmount: { amount: String(amount) },
    });
    const meta = {
      err: null,
      preTokenBalances: [balance(source, payer, balanceAt(at - 1))],
      postTokenBalances: [balance(source, payer, balanceAt(at)), balance(0, to, charged)],
    };
    return { slot: slotOf(at), blockTime: seconds, transaction: [wire, "base64"], meta };
  }

  const chain = {
    fault: undefined,
    habits: {},
    requests: 0,
    eventFor,
    isLive,
    everTaken: new Set(),
    moved: () => sumOf(events),
    /** Catches up with the time that has passed. A halt never lasts for a day. */
    mine() {
      const elapsed = time.real - minedAt;
      const blocks = Math.floor((elapsed / BLOCK_MS) * (elapsed >= 86_400_000 ? 1 : pace));
      [height, minedAt, madeAt] = [height + blocks, time.real, blocks > 0 ? time.real : madeAt];
      if (elapsed > 0 && random.chance(0.3)) pace = random.pick([1, 1, 0.5, 0]);
    },
    settle(authorization, charged) {
      if (!isLive(authorization)) return;
      chain.everTaken.add(authorization.nonce);
      const signature = named(chain.everTaken.size + ++height * 1000, 64);
      events.push({ ...authorization, charged, height, signature, seconds: Math.floor(time.real / 1000) });
    },
    cancel() {},
    /** Another fork wins, without the newest transactions. What is final stays. */
    reorganise(count) {
      events = events.filter((event) => event.height <= height - count * 10);
    },
    reader(later) {
      const oldest = (top) => Math.max(0, top - 100 * (chain.habits.keepsBlocks ?? chain.habits.keepsLogs ?? Infinity));
      const shown = (top) => events.filter((one) => one.height <= top && one.height >= oldest(top));
      /** Each is given the final height of the backend that the request reaches. */
      const methods = {
        getGenesisHash: () => token.network.replace("solana:", ""),
        getLatestBlockhash(top) {
          const [blockhash, lastValidBlockHeight] = [named(top, 32), top + FINAL_AFTER + BLOCKHASH_BLOCKS];
          lastHeights.set(blockhash, lastValidBlockHeight);
          return { value: { blockhash, lastValidBlockHeight } };
        },
        getEpochInfo: (top) => ({ absoluteSlot: slotOf(top), blockHeight: top }),
        getMultipleAccounts: (top) => ({ context: { slot: slotOf(top) }, value: accountsAt(top) }),
        getFirstAvailableBlock: (top) => slotOf(oldest(top)),
        getSignaturesForAddress: (top) =>
          (chain.fault === "forgetful" ? [] : shown(top))
            .map(({ signature, height: at }) => ({ signature, slot: slotOf(at), err: null }))
            .reverse(),
        getTransaction: (top, wanted) =>
          shown(top)
            .filter(({ signature }) => signature === wanted)
            .map(landed)[0] ?? null,
      };
      return {
        request: (method, params) =>
          later(() => {
            const lags = ++chain.requests % chain.habits.lagEvery === 0;
            if (chain.fault === "down") throw new RpcError("unreachable", "is down");
            const top = height - FINAL_AFTER - (chain.fault === "behind" ? 50 : lags ? 20 : 0);
            if (params.at(-1)?.minContextSlot > slotOf(top)) throw new RpcError("refused", `refused ${method}`);
            return methods[method](top, ...params);
          }),
      };
    },
  };
  return chain;
}
