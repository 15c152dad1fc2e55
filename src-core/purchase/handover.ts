import type { EventWatch } from "../content/events.ts";
import { Spool } from "../content/spool.ts";
import { judgeLeaving } from "../payment/leaving.ts";
import type { Handover, Result } from "./call.ts";
import type { Purchase } from "./context.ts";

/** What became of an answer on its way to its caller. */

/** A delivered answer that is on its way, and its events if it is an event stream. */
export interface Offered {
  paymentId: string;
  receiptId: string;
  events?: Pick<EventWatch, "stateAt">;
}

/** Decides what a program's leaving means in the very turn in which it leaves, before a retry can look. */
export function judgeOnLeaving(purchase: Purchase, offered: () => Offered | undefined): void {
  const { signal, departure } = purchase.call;
  const { ledger } = purchase.services;
  if (!departure) return;
  const judge = (): void => {
    const answer = offered();
    if (!answer) return;
    const left = departure();
    const as = judgeLeaving(purchase.request.method, left, answer.events?.stateAt(left.bytes));
    if (as !== "abandoned")
      void ledger.owed.write(() => ledger.apply(answer.paymentId, { type: "left", as, receiptId: answer.receiptId }));
  };
  signal.addEventListener("abort", judge);
  purchase.onRelease(() => signal.removeEventListener("abort", judge));
}

export function handoverOf(purchase: Purchase, result: Result, onDone: () => void): Handover {
  const { receipt, payment } = result;
  let { response } = result;
  const { ledger, content } = purchase.services;
  const isAnswer = response && receipt.outcome === "paid_delivered";
  const paid =
    isAnswer && payment?.delivery === "delivered" && payment.answer ? { id: payment.id, ...payment.answer } : undefined;
  let state: "open" | "received" | "lost" = "open";
  const finish = (): void => {
    purchase.release();
    onDone();
  };
  return {
    async received() {
      if (state !== "open") return;
      state = "received";
      if (paid) await ledger.owed.write(() => ledger.apply(paid.id, { type: "received", receiptId: paid.receiptId }));
      // A handover is kept for a while in case it is taken back. That needs the answer only if the store is about to lose it.
      if (!paid || !content.isOverLimit) response = null;
      finish();
    },
    lost() {
      const before = state;
      state = "lost";
      if (before === "open") finish();
      if (before !== "received" || !paid) return;
      void ledger.owed.write(() => {
        ledger.apply(paid.id, { type: "taken_back", receiptId: paid.receiptId });
        // Under a policy that keeps nothing it has just been removed.
        if (!response) return;
        const { body, ageMs: _, ...head } = response;
        if (body instanceof Spool && body.place === "memory")
          content.keepAnswer(paid.id, paid.receiptId, head, body, true, paid.at);
      });
    },
  };
}
