import { formatUnits } from "viem";
import type { Address, Token } from "../money/catalog.ts";
import { isHeld, type Payment, type ReservedPayment } from "../payment/payment.ts";
import type { Withdrawal } from "../payment/withdrawal.ts";
import { UserError } from "../system/errors.ts";
import { AUDIT } from "../system/limits.ts";
import type { AuditCaller, AuditedLoss, AuditedWallet, WalletAudit } from "./audit.ts";
import type { PaymentQueries } from "./observer.ts";
import { matchSeen, type OutgoingTransfer } from "./seen-outflows.ts";

function note<T>(list: T[], entry: T): void {
  if (list.length < AUDIT.mostDifferences) list.push(entry);
}

/** What any rail's audit of one wallet has found so far. */
export class AuditNotes<F extends Omit<AuditedLoss, "token" | "symbol" | "decimals">> {
  readonly result: Omit<WalletAudit, "losses"> & { losses: (F & AuditedLoss)[] } = {
    compared: 0,
    open: 0,
    differences: [],
    seen: [],
    losses: [],
  };
  readonly #isSeen: (transfer: OutgoingTransfer) => boolean;

  constructor({ seenOutflows = [] }: AuditedWallet) {
    this.#isSeen = matchSeen(seenOutflows);
  }

  differs(text: string): void {
    note(this.result.differences, text);
  }

  unexplained(found: F, { address, symbol, decimals }: Token): void {
    const transfer = { ...found, token: address, symbol, decimals };
    const { txHash, amount, to } = transfer;
    const text = `Transaction ${txHash} moved ${formatUnits(amount, decimals)} ${symbol}${to ? ` to ${to}` : ""}, and no payment accounts for it.`;
    if (this.#isSeen(transfer)) {
      note(this.result.seen, `${text} It has been marked as seen.`);
      return;
    }
    this.differs(text);
    // Every one, since some may yet prove to be Purser's own payments.
    this.result.losses.push(transfer);
  }

  /** Counts these payments, and returns those to compare: the ones that the chain had decided by block `head`. */
  count<T extends Payment>(payments: readonly T[], head: number): T[] {
    const decided = payments.filter(
      ({ finding }) => finding && finding.kind !== "imported" && finding.kind !== "counted" && finding.block <= head,
    );
    this.result.open += payments.filter(isHeld).length;
    this.result.compared += decided.length;
    return decided;
  }
}

/** By address. A withdrawal's token counts though the policy no longer lists it. */
export function auditedTokens(
  network: string,
  tokens: readonly Token[],
  withdrawals: readonly Withdrawal[],
): Map<Address, Token> {
  const named = [...tokens, ...withdrawals.flatMap(({ token }) => token ?? [])];
  return new Map(named.filter((token) => token.network === network).map((token) => [token.address, token]));
}

/** Every payment that the wallet has signed, a page at a time. */
export function* signedPages(
  queries: PaymentQueries,
  { network, payer }: AuditedWallet,
  caller: AuditCaller,
): Generator<ReservedPayment[]> {
  for (let after = 0; ; ) {
    stopIfLeft(caller);
    const { payments, last } = queries.signedAfter(network, payer, after, AUDIT.page);
    if (payments.length === 0) return;
    after = last;
    yield payments;
  }
}

export function stopIfLeft({ hasLeft }: AuditCaller): void {
  if (hasLeft()) throw new UserError("The comparison with the chain was stopped.");
}
