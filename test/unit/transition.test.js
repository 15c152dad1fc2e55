import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { tallyOf } from "../../src-core/payment/payment.ts";
import { transition } from "../../src-core/payment/transition.ts";
import { isTransferOf } from "../../src-core/rails/evm/watch/evidence.ts";
import { Findings } from "../../src-core/rails/findings.ts";

const TOKEN = { network: "eip155:8453", address: "0xusdc" };
const OFFER = { scheme: "exact", token: TOKEN, payTo: "0xshop", amountAtomic: 250n, priceMicroUsd: 250n };
const reservation = { at: 1, receiptId: "first" };

const orderOf = (changes) => ({ offer: { ...OFFER, ...changes } });
const findingOf = (atomic, microUsd = atomic, rest) => ({
  kind: "transfer",
  chargedAtomic: String(atomic),
  chargedMicroUsd: String(microUsd),
  ...rest,
});

/** What each event carries, unless a case says otherwise. */
const DETAILS = {
  asked: { order: orderOf(), intentIds: [] },
  reserved: { order: orderOf(), intentIds: [], reservation },
  imported: { order: orderOf(), reservation, delivered: true, claim: null, finding: null },
  taken_up: { intentIds: ["job"] },
  left: { as: "received", receiptId: "first" },
  superseded: { by: "other" },
  retried: { receiptId: "second" },
  failed: { fault: "merchant", retryAt: null, claim: null, usedTry: true, refused: false },
  delivered: { claim: null, provisional: false },
  received: { receiptId: "first" },
  taken_back: { receiptId: "first" },
  settled: { finding: findingOf(250) },
  lapsed: { finding: findingOf(0) },
  seen_spent: { spent: true },
};

/** A step is an event's name, or its name and other details. */
function paymentAfter(...steps) {
  return steps.reduce((payment, step, at) => {
    const [type, details] = [step].flat();
    return transition(payment, { type, paymentId: "p", at, ...DETAILS[type], ...details });
  }, null);
}

/** How each state is reached. In those that end in "sending", a try has begun and not ended. */
const SITUATIONS = {
  unknown: [],
  waiting: ["asked"],
  approved: ["asked", "approved"],
  denied: ["asked", "denied"],
  expired: ["asked", "expired"],
  reserved: ["reserved"],
  released: ["reserved", "stopped"],
  sent: ["reserved", "sent", "failed"],
  settled: ["reserved", "sent", "failed", "settled"],
  lapsed: ["reserved", "sent", "failed", "lapsed"],
  "sent, sending": ["reserved", "sent"],
  "settled, sending": ["reserved", "sent", "settled"],
  "lapsed, sending": ["reserved", "sent", "lapsed"],
};

const staying = (...situations) => Object.fromEntries(situations.map((one) => [one, one.split(",")[0]]));
const becoming = (state, ...situations) => Object.fromEntries(situations.map((one) => [one, state]));
const SENDING = ["sent, sending", "settled, sending", "lapsed, sending"];
const SIGNED = ["sent", "settled", "lapsed", ...SENDING];

/** For each event, the situations in which it may come, and the state that follows. In any other it throws. */
const MOVES = {
  asked: { unknown: "waiting" },
  approved: { waiting: "approved" },
  denied: becoming("denied", "waiting", "approved"),
  denial_undone: { denied: "waiting" },
  expired: becoming("expired", "waiting", "approved"),
  reserved: becoming("reserved", "unknown", "approved"),
  imported: { unknown: "sent" },
  streaming: staying(...SIGNED),
  left: staying(...SIGNED),
  taken_up: staying("waiting", "approved", "reserved", "released", ...SIGNED),
  superseded: staying("sent", "settled", "sent, sending", "settled, sending"),
  retried: staying("sent", "settled"),
  sent: { reserved: "sent", ...staying(...SENDING) },
  stopped: { reserved: "released", ...staying(...SENDING) },
  // The signature may have left just before the crash.
  interrupted: { reserved: "sent", ...staying(...SENDING) },
  failed: staying(...SENDING),
  delivered: staying(...SENDING),
  received: staying(...SIGNED),
  taken_back: staying(...SIGNED),
  deleted: staying(...SIGNED),
  settled: becoming("settled", ...SIGNED),
  lapsed: becoming("lapsed", "sent", "sent, sending"),
  unsettled: becoming("sent", "settled", "settled, sending"),
  seen_spent: staying(...SIGNED),
};

test.for(Object.keys(MOVES))("%s comes only where it may, and leads where it should", (event) => {
  const moves = Object.entries(SITUATIONS).flatMap(([situation, steps]) => {
    const before = paymentAfter(...steps);
    try {
      return [[situation, transition(before, { type: event, paymentId: "p", at: 9, ...DETAILS[event] }).state]];
    } catch (error) {
      expect(error.message).toMatch(/cannot become|being sent/);
      return [];
    }
  });
  expect(Object.fromEntries(moves)).toEqual(MOVES[event]);
});

test("each state takes what it should from the budgets", () => {
  const [nothing, held, spent] = [
    { spent: 0n, held: 0n },
    { spent: 0n, held: 250n },
    { spent: 250n, held: 0n },
  ];
  const tallies = { waiting: nothing, approved: nothing, denied: nothing, expired: nothing, released: nothing };
  for (const [state, tally] of Object.entries({
    ...tallies,
    reserved: held,
    sent: held,
    settled: spent,
    lapsed: nothing,
  }))
    expect({ state, ...tallyOf(paymentAfter(...SITUATIONS[state])) }).toEqual({ state, ...tally });
});

const PAID = ["reserved", "sent"];
const STALLED = ["left", { as: "stalled" }];

test.for([
  ["stopped, and the answer then ends", ["left", "delivered"], "received", "received"],
  ["stopped just after the answer ended", ["delivered", "left"], "received", undefined],
  ["stopped just after the answer broke", ["failed", "left"], "failed", undefined],
  ["stopped an earlier try's answer", ["failed", "retried", "sent", "left", "delivered"], "delivered", undefined],
  ["stopped, and a second caller then gave up", ["left", STALLED], "none", "received"],
  ["stopped, and a second caller then came", ["left", "taken_up"], "none", "received"],
  ["left it stalled, and the answer then ends", [STALLED, "delivered"], "delivered", "stalled"],
  ["left it stalled, and came back", [STALLED, "taken_up"], "none", undefined],
  ["stopped, and a named repeat sends it again", ["left", "failed", "retried"], "failed", undefined],
])("a caller %s", ([, steps, delivery, left]) => {
  const payment = paymentAfter(...PAID, ...steps);
  expect({ delivery: payment.delivery, left: payment.left?.as }).toEqual({ delivery, left });
});

const JOB = [...PAID, ["delivered", { provisional: true }], "retried", "sent"];
const CLAIMED = { claim: { success: true } };

test.for([
  [
    "an answer is kept under its try's receipt",
    [...PAID, "delivered"],
    { answer: { receiptId: "first" }, sending: null },
  ],
  ["a caller has it", [...PAID, "delivered", "received"], { delivery: "received" }],
  ["its caller turns out not to have it", [...PAID, "delivered", "received", "taken_back"], { delivery: "delivered" }],
  ["a caller has a poll's older answer", [...JOB, "delivered", "received"], { delivery: "delivered" }],
  ["the owner deletes it", [...PAID, "delivered", "deleted"], { answer: { deleted: true } }],
  ["a crash is Purser's fault", [...PAID, "interrupted"], { delivery: "none", failure: { fault: "purser" } }],
  [
    "the first try that reached the merchant says whose fault it was",
    [...PAID, ["failed", { fault: "request" }], "retried", "failed"],
    { failure: { fault: "request", since: 2 } },
  ],
  ["Purser spoils a later try", [...PAID, "failed", "retried", "interrupted"], { failure: { fault: "purser" } }],
  ["a delivery ends a failure", [...PAID, "failed", "retried", "delivered"], { delivery: "delivered", failure: null }],
  ["a claim outlasts a later refusal", [...PAID, ["failed", CLAIMED], "retried", "failed"], CLAIMED],
  ["a try after settling is the last", [...PAID, "failed", "settled", "retried", "failed"], { lastTryUsed: true }],
  [
    "a try that did not reach the merchant is not the last",
    [...PAID, "failed", "settled", "retried", ["failed", { usedTry: false }]],
    { lastTryUsed: false },
  ],
  ["a job outlasts a poll that fails", [...JOB, "failed"], { answer: { provisional: true, missedPoll: true } }],
  ["a poll that claims the money was the result", [...JOB, ["failed", CLAIMED]], { delivery: "failed", answer: null }],
  [
    "a lost answer is asked for again",
    [...PAID, "delivered", "retried"],
    { answer: null, failure: { fault: "purser" } },
  ],
  ["a reorganisation holds the money again", [...PAID, "settled", "unsettled"], { state: "sent", finding: null }],
  ["undoing a denial drops its note", ["asked", ["denied", { note: "No." }], "denial_undone"], { note: undefined }],
])("%s", ([, steps, expected]) => {
  expect(paymentAfter(...steps)).toMatchObject(expected);
});

describe("after an approval", () => {
  const reserve = (approved, reserved) =>
    paymentAfter(["asked", { order: orderOf(approved) }], "approved", ["reserved", { order: orderOf(reserved) }]);

  test.for([
    ["the same amount", {}, {}],
    ["less", {}, { amountAtomic: 249n, priceMicroUsd: 249n }],
    ["the same shares of a vault, which are now worth more", {}, { priceMicroUsd: 251n }],
    ["the same amount, now that a sponsor pays the fee", { maxFeeAtomic: 20n }, {}],
  ])("%s is reserved", ([, approved, reserved]) => {
    expect(reserve(approved, reserved)).toMatchObject({ state: "reserved", ...orderOf(reserved) });
  });

  test.for([
    ["one unit more", {}, { amountAtomic: 251n }, "for less"],
    ["a fee on top", {}, { maxFeeAtomic: 1n }, "for less"],
    ["a payee's amount that takes in the fee", { maxFeeAtomic: 20n }, { amountAtomic: 270n }, "for less"],
    ["another payee", {}, { payTo: "0xthief" }, "another payee"],
    ["another token", {}, { token: { ...TOKEN, address: "0xother" } }, "another token"],
    ["another network", {}, { token: { ...TOKEN, network: "eip155:1" } }, "another token"],
  ])("%s is not", ([, approved, reserved, why]) => {
    expect(() => reserve(approved, reserved)).toThrow(why);
  });
});

test.for([
  [{ amountAtomic: -1n }, "below zero"],
  [{ maxFeeAtomic: -1n }, "below zero"],
  [{ priceMicroUsd: -1n }, "below zero"],
  [{ priceMicroUsd: 0n }, "priced at nothing"],
])("an offer with %o is neither put to the owner nor reserved", ([changes, why]) => {
  for (const type of ["asked", "reserved"])
    expect(() => paymentAfter([type, { order: orderOf(changes) }])).toThrow(why);
});

describe("a charge", () => {
  const METERED = { scheme: "upto" };
  const WITH_FEE = { maxFeeAtomic: 20n, priceMicroUsd: 270n };
  const VAULT = { scheme: "upto", amountAtomic: 10n ** 18n, priceMicroUsd: 1_050_000n };
  const settle = (offer, finding) =>
    paymentAfter(["reserved", { order: orderOf(offer) }], "sent", ["settled", { finding }]);

  test.for([
    ["the price", {}, findingOf(250), { spent: 250n, held: 0n }],
    ["part of a maximum", METERED, findingOf(100), { spent: 100n, held: 0n }],
    [
      "part of a maximum whose rest may yet go",
      METERED,
      findingOf(100, 100, { rest: "held" }),
      { spent: 100n, held: 150n },
    ],
    ["nothing of a maximum", METERED, findingOf(0), { spent: 0n, held: 0n }],
    ["the price and part of its fee", WITH_FEE, findingOf(253), { spent: 253n, held: 0n }],
    ["the fee of a transaction that failed", WITH_FEE, findingOf(3, 3, { feeOnly: true }), { spent: 3n, held: 0n }],
    [
      "a whole hold that the owner counts",
      WITH_FEE,
      findingOf(270, 270, { kind: "counted" }),
      { spent: 270n, held: 0n },
    ],
    ["a speck of a vault's share, rounded up", VAULT, findingOf(1, 1), { spent: 1n, held: 0n }],
  ])("of %s is taken", ([, offer, finding, tally]) => {
    expect(tallyOf(settle(offer, finding))).toEqual(tally);
  });

  test.for([
    ["more tokens than were held", {}, findingOf(251, 250), "more than its hold"],
    ["more dollars than were held", {}, findingOf(250, 251), "more than its hold"],
    ["more than a maximum", METERED, findingOf(251), "more than its hold"],
    ["more than the price and its fee", WITH_FEE, findingOf(271), "more than its hold"],
    ["part of an exact price", {}, findingOf(249), "less than it took"],
    ["fewer dollars than its tokens", METERED, findingOf(100, 99), "less than it took"],
    ["a speck of a vault's share, rounded down", VAULT, findingOf(1, 0), "less than it took"],
    ["less than nothing", METERED, findingOf(-1), "less than it took"],
  ])("of %s is not", ([, offer, finding, why]) => {
    expect(() => settle(offer, finding)).toThrow(why);
  });

  test("is held to the same when it is imported, and none comes with a lapse", () => {
    expect(paymentAfter(["imported", { finding: findingOf(250) }]).state).toBe("settled");
    expect(() => paymentAfter(["imported", { finding: findingOf(251) }])).toThrow("more than its hold");
    expect(() => paymentAfter(...PAID, ["lapsed", { finding: findingOf(1) }])).toThrow("lapse with a charge");
  });

  test("that the watcher makes of any transfer is taken, so no chain can stop the watcher", () => {
    const offers = fc.record(
      {
        scheme: fc.constantFrom("exact", "upto"),
        amountAtomic: fc.bigInt(1n, 8n),
        priceMicroUsd: fc.bigInt(1n, 10n ** 9n),
        maxFeeAtomic: fc.bigInt(1n, 3n),
      },
      { requiredKeys: ["scheme", "amountAtomic", "priceMicroUsd"] },
    );
    const takesEach = fc.property(offers, fc.boolean(), (offer, isDeep) => {
      const payment = paymentAfter(["reserved", { order: orderOf(offer) }], "sent");
      const findings = [(of) => of.settleAtMaximum(payment, {}), (of) => of.lapse(payment, "expired", {})];
      for (let amount = 0n; amount <= 12n; amount++)
        for (let fee = 0n; fee <= amount; fee++) {
          const transfer = { token: TOKEN.address, to: OFFER.payTo, amount, fee };
          if (isTransferOf(payment, transfer)) findings.push((of) => of.settle(payment, transfer, isDeep));
        }
      for (const find of findings) {
        const found = new Findings({ get: () => payment }, 0);
        find(found);
        const [{ event }] = found.events;
        expect(transition(payment, { ...event, paymentId: "p", at: 9 }).state).toBe(event.type);
      }
    });
    fc.assert(takesEach, { seed: 402, numRuns: 300 });
  });
});
