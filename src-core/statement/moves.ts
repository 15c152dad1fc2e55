import type { LineKind } from "../ipc/statement-methods.ts";
import type { Account, Books, Deposit } from "../ledger/books.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { ownOutflowIds } from "../ledger/outflows.ts";
import { keyOf, type Packed } from "../ledger/pack.ts";
import { decodePayment, fromBoth } from "../ledger/payment-row.ts";
import type { Outflow } from "../ledger/record.ts";
import type { Sql } from "../ledger/sql.ts";
import type { Address } from "../money/catalog.ts";
import { movedAt, type ReservedPayment } from "../payment/payment.ts";
import type { ReserveTransfer } from "../payment/reserve.ts";
import type { Withdrawal } from "../payment/withdrawal.ts";

/** A change to one account's balance that the ledger can name. */
export interface Move {
  kind: Exclude<LineKind, "not_itemised">;
  block: number;
  /** The block's time where that is known, and otherwise a time near it. */
  time: number;
  /** Below zero for money that left. */
  amount: bigint;
  /** The other address, or a payment's host. */
  party: string | null;
  txHash: string | null;
}

/** All that moves money, apart from payments. */
export interface Transfers {
  deposits: readonly Deposit[];
  withdrawals: readonly Withdrawal[];
  fromReserves: readonly ReserveTransfer[];
  outflows: readonly Outflow[];
  /** The ids of the outflows that were the owner's own. */
  recognised: ReadonlySet<string>;
}

export function readTransfers(
  { sql, withdrawals, reserves, records }: Pick<Ledger, "sql" | "withdrawals" | "reserves" | "records">,
  books: Books,
): Transfers {
  return {
    deposits: books.deposits(),
    withdrawals: withdrawals.all(),
    fromReserves: reserves.transfers(),
    outflows: records.outflows(-1),
    recognised: ownOutflowIds(sql),
  };
}

/** The payments of an account that settled after one block and up to another. Each is read as it is needed. */
export function* paymentMoves(sql: Sql, account: Account, after: number, through: number): Generator<Move> {
  const { address, token } = account;
  const query = fromBoth(
    (table) =>
      `SELECT body FROM ${table} WHERE settled_block > @after AND settled_block <= @through AND network = @network AND payer = @payer`,
  );
  for (const body of sql.each<Packed>(query, { after, through, network: token.network, payer: keyOf(address) })) {
    const payment = decodePayment(body) as ReservedPayment;
    const { offer, finding, host } = payment;
    if (!finding || offer.token.address !== token.address) continue;
    const charged = BigInt(finding.chargedAtomic);
    const paid = finding.feeOnly ? 0n : charged < offer.amountAtomic ? charged : offer.amountAtomic;
    const place = { block: finding.block, time: finding.blockTime ?? movedAt(payment), txHash: finding.txHash };
    if (paid > 0n) yield { ...place, kind: "payments", amount: -paid, party: host };
    if (charged > paid) yield { ...place, kind: "fees", amount: paid - charged, party: null };
  }
}

/** A loss that an earlier release recorded has no block, unless its id ends with one. It is from before the first balance. */
function blockOf({ block, txHash, id }: Outflow): number {
  return block ?? (txHash === null ? Number(id.split(":").at(-1)) : 0);
}

/** An account's other moves. A transfer between two of the owner's addresses counts once at each, whichever of them recorded it. */
export function transferMoves(transfers: Transfers, { address, token }: Account): Move[] {
  const { deposits, withdrawals, fromReserves, outflows, recognised } = transfers;
  const moves: Move[] = [];
  const recordedAs = new Map<string, Move["kind"]>();
  function add(kind: Move["kind"], from: Address | null, to: Address | null, move: Omit<Move, "kind" | "party">): void {
    const key = `${move.txHash} ${from} ${to} ${move.amount}`;
    if ((recordedAs.get(key) ?? kind) !== kind) return;
    recordedAs.set(key, kind);
    if (to === address) moves.push({ ...move, kind: "deposit", party: from });
    // What the wallet sends to itself is a payment, which has its own move.
    if (from === address && (kind !== "deposit" || to !== address))
      moves.push({ ...move, kind: kind === "deposit" ? "withdrawal" : kind, amount: -move.amount, party: to });
  }

  for (const { network, token: sent, finding, state, from, to, amountAtomic, createdAt } of withdrawals) {
    if (!finding || network !== token.network || sent?.address !== token.address) continue;
    const place = { block: finding.block, time: createdAt, txHash: finding.txHash };
    const amount = state === "settled" ? BigInt(amountAtomic) : 0n;
    const fee = BigInt(finding.takenAtomic) - amount;
    if (amount > 0n) add("withdrawal", from, to, { ...place, amount });
    if (fee > 0n && from === address) moves.push({ ...place, kind: "fees", amount: -fee, party: null });
  }
  for (const { token: sent, kind, state, finding, from, to, amountAtomic, createdAt, fromBlock } of fromReserves) {
    if (state !== "settled" || sent.network !== token.network || sent.address !== token.address) continue;
    // With no transaction to match it by, one that reached the owner could be counted again as a deposit.
    if (!finding && (kind === "draw" || to === address)) continue;
    const place = finding ?? { block: fromBlock + 1, txHash: null };
    add("withdrawal", from, to, { ...place, time: createdAt, amount: BigInt(amountAtomic) });
  }
  for (const { account, from, txHash, block, time, amountAtomic } of deposits) {
    if (txHash !== null && account.token.network === token.network && account.token.address === token.address)
      add("deposit", from, account.address, { block, time, txHash, amount: BigInt(amountAtomic) });
  }
  for (const outflow of outflows) {
    const { network, symbol, from, to, txHash, blockTime, ts, amountAtomic } = outflow;
    const kind = recognised.has(outflow.id) ? "recognised" : "loss";
    if (network === token.network && symbol === token.symbol)
      add(kind, from, to, { block: blockOf(outflow), time: blockTime ?? ts, txHash, amount: BigInt(amountAtomic) });
  }
  return moves;
}

export function isBetween(after: number, through: number): (move: { block: number }) => boolean {
  return ({ block }) => block > after && block <= through;
}
