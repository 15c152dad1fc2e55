import { expect, test } from "vitest";
import { createCore } from "./in-memory-core.js";

/** Leaves a payment undelivered and past its expiry, with a chain that cannot say what became of it. */
async function payInVain(core, call, fate) {
  const payment = await core.payInVain(call);
  if (fate) core.decide(payment, fate);
  core.now += 600_000;
}

async function approveRepeat(core, call) {
  expect(await core.buy(call)).toBe("approval_pending");
  core.answer("approve");
}

test("an approval to pay again is used up, even by a payment that lapses", async () => {
  const [core, call] = [createCore(), { intentId: "order" }];
  await payInVain(core, call);
  await approveRepeat(core, call);
  await payInVain(core, call, "lapsed");
  expect([await core.buy(call), core.signed.length]).toEqual(["approval_pending", 2]);
});

test("a repeat that a call with no intentId made does not free the id to pay a third time", async () => {
  const core = createCore();
  await payInVain(core, { intentId: "order" });
  await approveRepeat(core);
  expect(await core.buy()).toBe("paid_delivered");
  expect([await core.buy({ intentId: "order" }), core.signed.length]).toEqual(["approval_pending", 2]);
});

test("a retry joins a repeat that is in flight, and does not pay beside it", async () => {
  const core = createCore();
  const [first, second] = [{ headers: { "x-trace-id": "1" } }, { headers: { "x-trace-id": "2" } }];
  await payInVain(core, first);
  await approveRepeat(core, second);
  expect(await Promise.all([core.buy(second), core.buy(first)])).toEqual(["paid_delivered", "paid_delivered"]);
  expect(core.signed).toHaveLength(2);
});

test("once a repeat has been handed over, the same request is a new purchase", async () => {
  const core = createCore();
  await payInVain(core);
  await approveRepeat(core);
  (await core.call()).handover.received();
  expect([await core.buy(), core.signed.length]).toEqual(["paid_delivered", 3]);
});

test("a hand-over is committed before its caller is told to go on", async () => {
  const core = createCore();
  const { payment, handover } = await core.call();
  await handover.received();
  core.ledger.sql.rollBack();
  expect(core.ledger.payments.get(payment.id).delivery).toBe("received");
});
