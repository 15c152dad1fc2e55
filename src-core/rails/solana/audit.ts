import type { AuditCaller, AuditedWallet, WalletAudit } from "../audit.ts";
import { AuditNotes, auditedTokens, signedPages, stopIfLeft } from "../audit-notes.ts";
import type { PaymentQueries } from "../observer.ts";
import type { RailDeps } from "../rail.ts";
import { RpcError } from "../rpc-error.ts";
import { listPages, readMovements } from "./history.ts";
import { accountOf, paymentIn } from "./movement.ts";
import type { Listed, Node } from "./node.ts";

/** Compares one wallet with the ledger, on one endpoint. */
export async function auditWallet(
  deps: RailDeps,
  node: Node,
  payments: PaymentQueries,
  wallet: AuditedWallet,
  caller: AuditCaller,
): Promise<WalletAudit> {
  const { network, payer, since, firstBlock } = wallet;
  const notes = new AuditNotes(wallet);
  const { slot: head } = await node.height();
  if (firstBlock !== null && (await node.firstSlot()) > firstBlock)
    throw new RpcError("refused", "has no history from as long ago as the first payment");
  const withdrawals = () => deps.withdrawals(network, payer);
  const tokens = auditedTokens(network, deps.tokens(), withdrawals());
  const isWanted = ({ slot, blockTime }: Listed): boolean =>
    slot >= (firstBlock ?? Infinity) || (blockTime ?? Infinity) >= since;

  // Whatever has left since the first payment is something that the ledger knows.
  const signatureOf = new Map<string, string>();
  for (const token of tokens.values()) {
    const account = await accountOf(payer, token);
    for await (const page of listPages(node, account, head, isWanted)) {
      stopIfLeft(caller);
      for await (const movement of readMovements(node, account, page)) {
        stopIfLeft(caller);
        const { id, signature, slot, change, to, digest } = movement;
        const total = head - Math.min(firstBlock ?? slot, slot) + 1;
        caller.progress(network, head - slot, total);
        const own =
          (await paymentIn(movement, account, payments)) ??
          withdrawals().find(({ detail }) => detail.digest === digest);
        if (own) signatureOf.set(own.id, signature);
        else if (change < 0n) notes.unexplained({ id, txHash: signature, to, block: slot, amount: -change }, token);
      }
    }
  }

  // And the chain has what the ledger calls settled, and nothing that it calls unpaid.
  const compare = (what: string, id: string, state: string, txHash: string | null): void => {
    const found = signatureOf.get(id) ?? null;
    if (found === txHash) return;
    const fact = found ? `transaction ${found} made it` : "the chain has no such transaction";
    notes.differs(`${what} ${id} is ${state} in the ledger, and ${fact}.`);
  };
  for (const { id, state, token, finding } of withdrawals()) {
    const isDecided = state === "failed" || (finding !== null && finding.block <= head);
    if (token && isDecided) compare("Withdrawal", id, state, finding?.txHash ?? null);
  }
  for (const page of signedPages(payments, wallet, caller))
    for (const { id, state, finding } of notes.count(page, head))
      compare("Payment", id, state, finding?.txHash ?? null);
  return notes.result;
}
