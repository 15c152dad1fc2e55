import type { Database } from "better-sqlite3";
import type { Payment } from "../payment/payment.ts";
import { decodePayment, type PaymentRow } from "./payment-row.ts";
import { chainHash, EMPTY_HEAD, type Head, type PaymentEvent, termsOf } from "./record.ts";
import { contributions } from "./tallies.ts";

export interface Fault {
  kind: "edited" | "removed" | "reordered" | "cut" | "damaged" | "payment" | "tally";
  /** The record's number, where the fault is in one. */
  seq: number | null;
  message: string;
}

export interface Verification {
  ok: boolean;
  records: number;
  head: Head;
  fault: Fault | null;
}

interface Row extends Head {
  id: string | null;
  body: string;
}

/** A record that follows `previous` in the chain but stands at a later number was moved, not edited. */
function wasMoved(db: Database, previous: Head): boolean {
  const later = db.prepare<[number], Row>("SELECT hash, body FROM records WHERE seq > ?").iterate(previous.seq + 1);
  return Iterator.from(later).some((row) => chainHash(previous, row.body) === row.hash);
}

function checkChain(db: Database, anchor: Head): { head: Head; fault: Fault | null } {
  let head = EMPTY_HEAD;
  let broken: Row | undefined;
  for (const row of db.prepare<[], Row>("SELECT seq, id, hash, body FROM records ORDER BY seq").iterate()) {
    const rewritten = row.seq === anchor.seq && row.hash !== anchor.hash;
    if (row.seq !== head.seq + 1 || row.hash !== chainHash(head, row.body) || rewritten) {
      broken = row;
      break;
    }
    head = { seq: row.seq, hash: row.hash };
  }
  const seq = head.seq + 1;
  const fault = (kind: Fault["kind"], message: string): { head: Head; fault: Fault } => ({
    head,
    fault: { kind, seq, message },
  });
  if (!broken)
    return head.seq >= anchor.seq
      ? { head, fault: null }
      : fault("cut", `The tail was cut: records ${seq} to ${anchor.seq} are missing.`);
  const name = `Record ${seq}${broken.id ? ` (${broken.id})` : ""}`;
  if (broken.hash === chainHash(head, broken.body) && broken.seq === seq)
    return fault("edited", `${name} or an earlier one was edited, and the hashes were made again.`);
  if (wasMoved(db, head)) return fault("reordered", `Record ${seq} was moved out of order.`);
  return broken.seq === seq ? fault("edited", `${name} was edited.`) : fault("removed", `Record ${seq} was removed.`);
}

function agrees(payment: Payment, event: PaymentEvent | undefined): boolean {
  const sameState = event?.state === payment.state || (event?.state === "reserved" && payment.state === "sent");
  return (
    sameState && event.terms === termsOf(payment) && JSON.stringify(event.finding) === JSON.stringify(payment.finding)
  );
}

/** Budgets are read from the payments and their sums, so those must say what the chained records say. */
function checkPayments(db: Database): Fault | null {
  const lastEvent = db
    .prepare<[string], string>(
      "SELECT body FROM records WHERE payment_id = ? AND kind = 'payment' ORDER BY seq DESC LIMIT 1",
    )
    .pluck();
  const sums = new Map<string, bigint>();
  for (const row of db.prepare<[], PaymentRow>("SELECT body, sending FROM payments").iterate()) {
    const payment = decodePayment(row);
    const event = lastEvent.get(payment.id);
    if (!agrees(payment, event === undefined ? undefined : (JSON.parse(event) as PaymentEvent))) {
      return { kind: "payment", seq: null, message: `Payment ${payment.id} was edited: it differs from its records.` };
    }
    for (const [key, amount] of contributions(payment)) sums.set(key, (sums.get(key) ?? 0n) + amount);
  }
  const lost = db
    .prepare<[], string>(
      "SELECT payment_id FROM records WHERE payment_id IS NOT NULL AND payment_id NOT IN (SELECT id FROM payments)",
    )
    .pluck()
    .get();
  if (lost) return { kind: "payment", seq: null, message: `Payment ${lost} was removed.` };
  for (const { key, value } of db
    .prepare<[], { key: string; value: string }>("SELECT key, value FROM tallies")
    .iterate()) {
    sums.set(key, (sums.get(key) ?? 0n) - BigInt(value));
  }
  const wrong = [...sums].find(([, difference]) => difference !== 0n);
  return wrong
    ? {
        kind: "tally",
        seq: null,
        message: `The running total "${wrong[0]}" was edited: it is not the sum of its payments.`,
      }
    : null;
}

/** Names the first fault. `anchor` is the newest record known from outside the database. */
export function verifyLedger(db: Database, anchor: Head): Verification {
  // One transaction, so that payments made meanwhile are not seen half.
  return db.transaction((): Verification => {
    const { head, fault: broken } = checkChain(db, anchor);
    const damage = broken ? "ok" : db.pragma("quick_check(1)", { simple: true });
    const fault =
      broken ??
      (damage === "ok"
        ? checkPayments(db)
        : { kind: "damaged", seq: null, message: `The database file is damaged: ${damage}` });
    return { ok: fault === null, records: head.seq, head, fault };
  })();
}
