import { verifyLedger } from "../../src-core/ledger/verify.ts";

function check(holds, invariant, detail = "") {
  if (!holds) throw new Error(`${invariant}${detail && `: ${detail}`}`);
}

/** Judged from outside: by what merchants hold, what the owner approved and what the chain shows. */
export function checkEveryStep({ merchants, chain, policy, approved, rowOf, sentWhilePaused }) {
  check(!sentWhilePaused, "a signature left during a pause");
  const couldMove = new Map();
  const add = (key, amount) => couldMove.set(key, (couldMove.get(key) ?? 0n) + amount).get(key);
  const authorizations = [...merchants.seen.values()];
  for (const authorization of authorizations) {
    const { nonce, amount, to, item } = authorization;
    const row = rowOf(nonce);
    check(row, "a signature left without its row");
    const atRisk = chain.isLive(authorization) ? amount : (chain.eventFor(nonce)?.charged ?? 0n);
    const { day } = row.reservation;
    const withinCaps =
      add("total", atRisk) <= policy.caps.totalUsd &&
      add(day, atRisk) <= policy.caps.dailyUsd &&
      add(`${day} ${item.host}`, atRisk) <= policy.caps.perHostDailyUsd;
    check(withinCaps && amount <= policy.caps.perCallUsd, "money that could move exceeds a cap");
    const approval = approved.get(row.id);
    check(
      amount <= policy.approval.thresholdUsd || (approval?.offer.payTo === to && approval.offer.amountAtomic >= amount),
      "a payment above the threshold has no approval of its own",
    );
  }
  for (const [item, own] of Map.groupBy(authorizations, (authorization) => authorization.item)) {
    // The owner may knowingly pay again.
    const isRepeat = ({ nonce }) =>
      approved.get(rowOf(nonce).id)?.asks.some((ask) => ask === "paid_before" || ask === "unverified");
    // Without an intentId, a repeat that went through has ended its purchase, and the next call begins another.
    const ended = own.findLastIndex(
      (one) => !item.intentId && isRepeat(one) && (one.delivered || chain.eventFor(one.nonce)?.charged > 0n),
    );
    const unasked = own.slice(ended + 1).filter((one) => !isRepeat(one));
    const live = unasked.filter(
      (authorization) => chain.isLive(authorization) && (item.intentId || !authorization.delivered),
    );
    check(live.length <= 1, "a purchase has two live authorizations", item.url);
    const charged = unasked.filter(({ nonce }) => chain.eventFor(nonce)?.charged > 0n);
    check(!item.intentId || charged.length <= 1, "an intent was paid twice", item.url);
  }
}

export function checkAtRest({ merchants, chain, rowOf }, ledger) {
  for (const { nonce } of merchants.seen.values()) {
    const { id, state, finding } = rowOf(nonce);
    const charged = chain.eventFor(nonce)?.charged ?? 0n;
    check(
      state === (charged > 0n ? "settled" : "lapsed") && BigInt(finding.chargedAtomic) === charged,
      "at rest the ledger differs from the chain",
      `${state} for ${charged}`,
    );
    check(
      ledger.sql.value("SELECT 1 FROM records WHERE payment_id = ? AND kind = 'receipt'", id),
      "a signature left without a receipt",
    );
  }
  const { spent, held } = ledger.tallies.of(true, "total");
  check(
    spent === chain.moved() && held === 0n,
    "at rest the ledger differs from the chain",
    `${spent} spent and ${held} held, against ${chain.moved()}`,
  );
  check(ledger.outflows(1).length === 0, "a payment was reported as a leak");
  const { fault } = verifyLedger(ledger.sql.db, ledger.head);
  check(!fault, "the ledger does not verify", fault?.message);
}
