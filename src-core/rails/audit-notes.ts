import { isHeld, type Payment } from "../payment/payment.ts";
import { UserError } from "../system/errors.ts";
import { AUDIT } from "../system/limits.ts";
import type { AuditCaller, AuditedLoss, AuditedWallet, ChainAudit } from "./audit.ts";
import { matchSeen, type OutgoingTransfer } from "./seen-outflows.ts";

function note<T>(list: T[], entry: T): void {
  if (list.length < AUDIT.mostDifferences) list.push(entry);
}

/** What any rail's audit of one wallet has found so far. */
export class AuditNotes<L extends AuditedLoss = AuditedLoss> {
  readonly result: ChainAudit & { losses: L[] } = {
    ok: true,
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

  unexplained(transfer: L): void {
    const { txHash, amount, token, to } = transfer;
    const text = `Transaction ${txHash} moved ${amount} units of ${token}${to ? ` to ${to}` : ""}, and no payment accounts for it.`;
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

export function stopIfLeft({ hasLeft }: AuditCaller): void {
  if (hasLeft()) throw new UserError("The comparison with the chain was stopped.");
}
