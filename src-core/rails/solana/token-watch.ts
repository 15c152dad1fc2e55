import type { ReservedPayment } from "../../payment/payment.ts";
import type { Withdrawal } from "../../payment/withdrawal.ts";
import { SOLANA_GAP_WAIT_SLOTS } from "../../system/limits.ts";
import type { ChainView, PaymentQueries } from "../observer.ts";
import type { Position } from "./cursor.ts";
import type { AuthorizationDetail, Mark } from "./detail.ts";
import { balanceAfter, type History, isWhole, type Stretch } from "./history.ts";
import type { AccountScan } from "./judge.ts";
import { paymentIn } from "./movement.ts";
import type { Node } from "./node.ts";

/** What a pass knows before it reads one token account's history. */
export interface Question {
  node: Node;
  history: History;
  payments: PaymentQueries;
  withdrawals(): readonly Withdrawal[];
  from: Position;
  now: Mark;
  held: ReservedPayment[];
  /** Those of `held` that can no longer land, and whose whole life the endpoint has blocks for. */
  expired: ReservedPayment[];
}

export interface Answer {
  scan: AccountScan;
  position: Position;
  stretch: Stretch;
  /** Set if the position has moved on over a history that did not add up. */
  unread: ChainView["unread"];
  /** Another endpoint may do better. */
  isLacking: boolean;
}

function sinceOf({ reservation }: ReservedPayment): Mark {
  return (reservation.detail as AuthorizationDetail).since;
}

/** The most that Purser's own transfers can have taken in a stretch, besides those that were seen in it. */
function unseenSpending(question: Question, { paid }: AccountScan, { movements }: Stretch): bigint {
  const { history, payments, withdrawals, from, now, held } = question;
  const { owner, token } = history.account;
  const settled = payments.settledBetween(token.network, owner, from.slot + 1, now.slot);
  const own = new Map([...held, ...settled].map((payment) => [payment.id, payment.offer]));
  for (const { payment } of paid) own.delete(payment.id);
  const withdrawn = withdrawals().filter(
    ({ state, finding, detail }) =>
      (state === "sent" || (state === "settled" && (finding?.block ?? 0) > from.slot)) &&
      !movements.some(({ digest }) => digest === detail.digest),
  );
  return [...own.values(), ...withdrawn]
    .filter((one) => one.token?.address === token.address)
    .reduce((sum, { amountAtomic }) => sum + BigInt(amountAtomic), 0n);
}

/** Reads what has happened to one token account, and tells Purser's own transactions from the rest. */
export async function watchToken(question: Question): Promise<Answer> {
  const { node, history, payments, withdrawals, from, now, expired } = question;
  const { account } = history;
  const balance = BigInt(now.balance);
  // A purchase may be waiting for this pass.
  const stretch = await history.read(
    node.promptly,
    Math.min(from.slot, ...expired.map((one) => sinceOf(one).slot)),
    now.slot,
  );

  const scan: AccountScan = { account, paid: [], dead: [], losses: [] };
  for (const movement of stretch.movements) {
    const { id, signature, slot, blockTime, change, to, digest } = movement;
    const payment = await paymentIn(movement, account, payments);
    if (payment) scan.paid.push({ payment, movement });
    else if (change < 0n && slot > from.slot && !withdrawals().some(({ detail }) => detail.digest === digest))
      scan.losses.push({ id, to, txHash: signature, block: slot, blockTime, amount: -change });
  }
  const unpaid = expired.filter(({ id }) => !scan.paid.some(({ payment }) => payment.id === id));
  scan.dead = unpaid.filter((payment) => isWhole(stretch, sinceOf(payment), balance));

  const answer = { scan, stretch, unread: null, isLacking: !stretch.hasMore };
  if (stretch.hasMore) return { ...answer, position: { ...from, doubtedAt: undefined } };
  if (isWhole(stretch, from, balance)) return { ...answer, position: now, isLacking: scan.dead.length < unpaid.length };
  const fall = balanceAfter(from, stretch) - balance;
  if (fall === 0n) return { ...answer, position: { ...from, doubtedAt: undefined } };
  // An endpoint's index may be a little behind its accounts. If it stays so, the balances are all that there is to go by.
  const { doubtedAt = now.slot } = from;
  if (now.slot - doubtedAt < SOLANA_GAP_WAIT_SLOTS) return { ...answer, position: { ...from, doubtedAt } };
  const lost = fall - unseenSpending(question, scan, stretch);
  const id = `${account.token.network}:${account.owner}:${account.token.address}:${now.slot}`;
  if (lost > 0n) scan.losses.push({ id, to: null, txHash: null, amount: lost });
  return { ...answer, position: now, unread: { fromBlock: from.slot + 1, toBlock: now.slot } };
}
