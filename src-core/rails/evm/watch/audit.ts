import { type Address, networkOf, type Token } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import { UserError } from "../../../system/errors.ts";
import type { PaymentQueries } from "../../observer.ts";
import { BlockFinder } from "./block-finder.ts";
import { type ChainReader, RpcError } from "./chain-reader.ts";
import { CalldataNonces, readEvidence, settledOneOf } from "./evidence.ts";
import { LogRanges } from "./log-ranges.ts";

export interface ChainAudit {
  ok: boolean;
  /** Settled and lapsed payments that were compared. */
  compared: number;
  /** Payments that the chain has not decided yet. */
  open: number;
  differences: string[];
}

export interface AuditedWallet {
  network: string;
  payer: Address;
  /** When it first paid there, in seconds. */
  since: number;
  /** The first block in which any payment settled on the network. A wrong clock can put `since` after it. */
  firstBlock: number | null;
}

/** An audit may take hours on an endpoint that gives few blocks at a time. */
export interface AuditCaller {
  /** Once it has, no more is asked of the chain. */
  hasLeft(): boolean;
  /** Counts the blocks of one wallet on one network. */
  progress(network: string, done: number, total: number): void;
}

/** A badly wrong ledger would otherwise list every payment. */
const MAX_DIFFERENCES = 100;
const PAGE = 500;

async function auditWallet(
  open: PaymentQueries,
  reader: ChainReader,
  { network, payer, since, firstBlock }: AuditedWallet,
  tokens: readonly Token[],
  { hasLeft, progress }: AuditCaller,
): Promise<ChainAudit> {
  const stopIfLeft = (): void => {
    if (hasLeft()) throw new UserError("The comparison with the chain was stopped.");
  };
  stopIfLeft();
  const audit: ChainAudit = { ok: true, compared: 0, open: 0, differences: [] };
  const differs = (text: string): void =>
    void (audit.differences.length < MAX_DIFFERENCES && audit.differences.push(text));
  const head = await reader.head();
  const [ranges, calldata] = [new LogRanges(reader), new CalldataNonces()];
  const addresses = tokens.filter((token) => token.network === network).map(({ address }) => address);

  // Every transfer since the first payment is one that the ledger knows, and every settlement has its transfer.
  const start = Math.min(await new BlockFinder(reader, head).after(since - 1), firstBlock ?? head.number);
  for (let from = start; from <= head.number; ) {
    stopIfLeft();
    progress(network, from - start, head.number - start + 1);
    const { logs, read } = await ranges.next(payer, addresses, [from, head.number]);
    const [, to] = read;
    const { paid, unexplained } = await readEvidence(
      logs,
      (token, nonce) => open.byNonce(network, token, payer, nonce),
      (hash) => calldata.of(reader, hash),
    );
    const settled = open.settledBetween(network, payer, from, to);
    const onChain = new Map(paid.map(({ payment, transfer }) => [payment.id, transfer]));
    for (const { id, finding } of settled) {
      const transfer = onChain.get(id);
      if (
        finding?.kind === "transfer" &&
        (transfer?.txHash !== finding.txHash || String(transfer.amount) !== finding.chargedAtomic)
      ) {
        differs(`Payment ${id} is settled in the ledger, and block ${finding.block} has no such transfer.`);
      }
    }
    for (const { txHash, amount, token, to: payee } of unexplained.filter((log) => !settledOneOf(settled, log))) {
      differs(`Transaction ${txHash} moved ${amount} units of ${token} to ${payee}, and no payment accounts for it.`);
    }
    from = to + 1;
  }

  // And each nonce is as the ledger says.
  for (let after = 0; ; ) {
    stopIfLeft();
    const { payments, last } = open.signedAfter(network, payer, after, PAGE);
    if (payments.length === 0) return audit;
    after = last;
    const isDecided = ({ finding }: ReservedPayment): boolean =>
      finding !== null && finding.kind !== "imported" && finding.kind !== "counted" && finding.block <= head.number;
    const decided = payments.filter(isDecided);
    audit.open += payments.filter(({ state }) => state === "sent" || state === "reserved").length;
    audit.compared += decided.length;
    const { used } = await reader.state(decided, head.number);
    for (const [index, { id, state, finding }] of decided.entries()) {
      // A token that gives no answer has had its transfers compared above.
      if (used[index] !== null && used[index] !== (finding?.kind !== "expired"))
        differs(
          `Payment ${id} is ${state} in the ledger, and its nonce is ${used[index] ? "used" : "unused"} on the chain.`,
        );
    }
  }
}

/** Compares the whole ledger with the chain, both ways. It changes nothing. */
export async function auditChain(
  open: PaymentQueries,
  wallets: AuditedWallet[],
  readers: (network: string) => readonly ChainReader[],
  tokens: readonly Token[],
  caller: AuditCaller,
): Promise<ChainAudit> {
  const total: ChainAudit = { ok: true, compared: 0, open: 0, differences: [] };
  for (const wallet of wallets) {
    const { network } = wallet;
    const failures: string[] = [];
    let audit: ChainAudit | undefined;
    for (const reader of readers(network)) {
      audit ??= await auditWallet(open, reader, wallet, tokens, caller).catch((error: unknown) => {
        if (!(error instanceof RpcError)) throw error;
        return void failures.push(`${reader.name} ${error.message}`);
      });
    }
    total.compared += audit?.compared ?? 0;
    total.open += audit?.open ?? 0;
    total.differences.push(
      ...(audit?.differences ?? [`${networkOf(network).name} could not be compared: ${failures.join("; ")}.`]),
    );
  }
  return { ...total, ok: total.differences.length === 0 };
}
