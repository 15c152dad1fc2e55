import { x402UptoPermit2ProxyABI, x402UptoPermit2ProxyAddress } from "@x402/evm";
import { encodeFunctionData, toHex } from "viem";
import { RpcError } from "../../src-core/rails/evm/watch/chain-reader.ts";

const FUNDS = 10n ** 12n;

/** A chain as a list of blocks, each with the authorizations that it spent or cancelled. */
export function createChain(time, token, payer) {
  let made = 0;
  const newHash = () => toHex(++made, { size: 32 });
  const blocks = [];
  const seconds = () => Math.floor(time.real / 1000);
  const mine = (event) =>
    void blocks.push({
      number: blocks.length,
      hash: newHash(),
      timestamp: seconds(),
      event: event && { ...event, txHash: newHash() },
    });
  for (let count = 0; count < 8; count++) mine();
  const eventFor = (nonce, upTo = Infinity) =>
    blocks.find(({ number, event }) => event?.nonce === nonce && number <= upTo)?.event;
  const isLive = ({ nonce, validBefore }) => !eventFor(nonce) && seconds() < validBefore;

  const headerOf = ({ event: _, ...header }) => header;

  function logsOf({ number, timestamp, event }) {
    const place = { token: token.address, block: number, txHash: event.txHash, blockTime: timestamp * 1000 };
    const { nonce, to, charged } = event;
    if (event.cancelled) return [{ ...place, logIndex: 0, kind: "cancelled", nonce }];
    return [
      ...(event.metered ? [] : [{ ...place, logIndex: 0, kind: "used", nonce }]),
      { ...place, logIndex: 1, kind: "transfer", to, amount: charged },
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
    /** "down", "behind", "narrow", "forgetful" or undefined. */
    fault: undefined,
    mine,
    eventFor,
    isLive,
    settle: (authorization, charged) =>
      isLive(authorization) && seconds() > authorization.validAfter && mine({ ...authorization, charged }),
    cancel: (authorization) =>
      !authorization.metered &&
      !eventFor(authorization.nonce) &&
      mine({ ...authorization, cancelled: true, charged: 0n }),
    /** Replaces the newest blocks with empty ones. */
    reorganise(depth) {
      for (const _ of blocks.splice(-depth)) mine();
    },
    moved: (upTo = Infinity) =>
      blocks.reduce((sum, { number, event }) => sum + (event && number <= upTo ? event.charged : 0n), 0n),
    reader(later) {
      const answer =
        (work) =>
        (...query) =>
          later(() => {
            if (chain.fault === "down") throw new RpcError("unreachable", "is down");
            return work(...query);
          });
      return {
        name: "simulated",
        head: answer(() => headerOf(blocks.at(chain.fault === "behind" ? -6 : -1))),
        block: answer((number) => headerOf(blocks[number])),
        logs: answer((_payer, tokens, from, to) => {
          if (chain.fault === "narrow" && to - from > 2) throw new RpcError("refused", "refused the range");
          return chain.fault === "forgetful" || !tokens.includes(token.address)
            ? []
            : blocks
                .slice(from, to + 1)
                .filter(({ event }) => event)
                .flatMap(logsOf);
        }),
        transaction: answer((hash) => {
          const event = blocks.find((block) => block.event?.txHash === hash)?.event;
          return event ? { to: x402UptoPermit2ProxyAddress, input: calldataOf(event) } : null;
        }),
        noncesUsed: answer((payments, block) =>
          payments.map(({ reservation }) => eventFor(reservation.nonce, block) !== undefined),
        ),
        holdings: answer((_payer, _tokens, block) => [
          {
            balance: FUNDS - chain.moved(block),
            permit2Allowance: FUNDS,
            permitNonce: 0n,
            matchesCatalog: true,
            assetsPerShare: null,
          },
        ]),
      };
    },
  };
  return chain;
}
