import { expect, test } from "vitest";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { judge } from "../../src-core/rails/evm/watch/judge.ts";

const [TOKEN] = TOKENS;
const [PAYER, PAYEE] = [`0x${"aa".repeat(20)}`, `0x${"bb".repeat(20)}`];
const DEEP = { number: 100, hash: "0x01", timestamp: 5000 };

const offer = { token: TOKEN, payTo: PAYEE, amountAtomic: 100n, priceMicroUsd: 100n };
const exact = {
  id: "p",
  state: "sent",
  finding: null,
  offer: { ...offer, scheme: "exact", transfer: "eip3009" },
  reservation: { validBefore: DEEP.timestamp },
};
const expired = { ...exact, reservation: { validBefore: DEEP.timestamp - 1 } };
const metered = { ...exact, offer: { ...offer, scheme: "upto", transfer: "permit2" } };

const transfer = (block, amount = 100n) => ({
  token: TOKEN.address,
  to: PAYEE,
  txHash: "0x02",
  logIndex: 0,
  block,
  amount,
});
const settledIn = (block, rest) => ({
  state: "settled",
  finding: { kind: "transfer", txHash: "0x02", block, chargedAtomic: "25", rest },
});
const paid = (payment, ...log) => ({ paid: [{ payment, transfer: transfer(...log) }] });
const cancelled = (block) => ({ voided: [{ payment: exact, place: { block } }] });
const due = (payment, used) => ({ due: [{ payment, used }] });
const lost = (used) => ({ lost: [{ payment: metered, used }] });

/** Judges what was read against a payment whose row is now `row`, and gives each result in a few words. */
function judged(
  { paid = [], voided = [], unexplained = [], used = [], undone = [], due = [], lost = [], ...more },
  row,
) {
  const scan = {
    payer: PAYER,
    tokens: [TOKEN],
    cursor: { deep: DEEP, watchedFrom: 10, checked: { block: { number: 5 } } },
    evidence: { paid, voided, unexplained: Object.freeze(unexplained) },
    used,
    falls: more.falls,
    latest: { checkedAt: more.checkedAt ?? DEEP.timestamp + 6, undone, due, lost },
  };
  const { events, outflows } = judge(scan, { get: () => Object.freeze({ ...exact, ...row }) }, 0);
  const words = ({ type, finding, spent }) => [type, finding?.kind, finding?.chargedAtomic, finding?.rest, spent];
  return [
    ...events.map(({ event }) =>
      words(event)
        .filter((word) => word !== undefined)
        .join(" "),
    ),
    ...outflows.map(({ amountAtomic }) => `outflow ${amountAtomic}`),
  ];
}

test.for([
  ["a transfer settles a sent payment", paid(exact, 101), {}, ["settled transfer 100"]],
  ["a transfer settles a lapsed payment", paid(exact, 101), { state: "lapsed" }, ["settled transfer 100"]],
  ["a payment that is only reserved does not settle", paid(exact, 101), { state: "reserved" }, []],
  ["a transfer that is read again changes nothing", paid(exact, 101), settledIn(101), []],
  ["a transfer that was mined again is a new finding", paid(exact, 102), settledIn(101), ["settled transfer 100"]],
  ["a new metered charge holds the rest", paid(metered, 101, 25n), {}, ["settled transfer 25 held"]],
  ["a deep one gives it back", paid(metered, 100, 25n), settledIn(100, "held"), ["settled transfer 25 returned"]],
  ["a cancellation waits until it is deep", cancelled(101), {}, []],
  [
    "a settled payment is unsettled before it lapses",
    cancelled(100),
    settledIn(99),
    ["unsettled", "lapsed cancelled 0"],
  ],
  ["an unused nonce lapses after its expiry", due(expired, false), {}, ["lapsed expired 0"]],
  ["it does not lapse at its expiry", due(exact, false), {}, []],
  ["it does not lapse on an answer from before its expiry", { ...due(expired, false), checkedAt: 4999 }, {}, []],
  ["it does not lapse without the contract's answer", due(expired, null), {}, []],
  ["it does not lapse if it was released during the reading", due(expired, false), { state: "released" }, []],
  ["a payment is unsettled only once", { undone: [metered], ...lost(false) }, settledIn(99), ["unsettled"]],
  ["a lost log counts as the maximum", lost(true), settledIn(99, "held"), ["unsettled", "settled nonce_used 100"]],
  ["a used Permit2 nonce is seen as spent", due(metered, true), {}, ["seen_spent true"]],
  ["that is said only once", due(metered, true), { seenSpent: true }, []],
  ["it is taken back after a reorganisation", due(metered, false), { seenSpent: true }, ["seen_spent false"]],
  ["a used EIP-3009 nonce is not, since it may be cancelled", due(exact, true), {}, []],
  [
    "a transfer with no calldata settles a used nonce",
    { ...due(metered, true), used: [metered], unexplained: [transfer(100, 25n)] },
    {},
    ["settled nonce_used 100"],
  ],
  [
    "a fall in the balance is an outflow",
    { falls: [{ token: TOKEN.address, amount: 7n, block: 99 }] },
    {},
    ["outflow 7"],
  ],
  [
    "only a deep transfer since the watch began is an outflow",
    { unexplained: [transfer(10, 1n), transfer(100, 2n), transfer(101, 3n)] },
    {},
    ["outflow 2"],
  ],
])("%s", ([, read, row, expected]) => {
  expect(judged(read, row)).toEqual(expected);
});
