import type { Ledger } from "../ledger/ledger.ts";
import { seenOutflows } from "../ledger/outflows.ts";
import type { Outflow } from "../ledger/record.ts";
import { type Address, networkOf, type Token } from "../money/catalog.ts";
import type { Clock } from "../system/clock.ts";
import { SECOND } from "../system/limits.ts";
import { EndpointsFailed } from "./failover.ts";
import { type Loss, outflowOf } from "./loss.ts";
import type { PaymentQueries } from "./observer.ts";
import { matchSeen, type OutgoingTransfer } from "./seen-outflows.ts";

export interface ChainAudit {
  ok: boolean;
  /** Settled and lapsed payments that were compared. */
  compared: number;
  /** Payments that the chain has not decided yet. */
  open: number;
  differences: string[];
  /** Transfers that no payment accounts for, and that the owner has marked as seen. They fail nothing. */
  seen: string[];
}

/** A loss whose transaction an audit has found. */
export type AuditedLoss = Loss & OutgoingTransfer & Pick<Token, "symbol" | "decimals">;

export interface WalletAudit extends Omit<ChainAudit, "ok"> {
  /** Those that the owner has not marked as seen. */
  losses: AuditedLoss[];
}

export interface AuditedWallet {
  network: string;
  payer: Address;
  /** When it first paid or withdrew there, in seconds. */
  since: number;
  /** The first block in which any of that settled. A wrong clock can put `since` after it. */
  firstBlock: number | null;
  /** What left it without a payment, and has been marked as seen. */
  seenOutflows?: readonly Outflow[];
}

/** An audit may take hours on an endpoint that gives few blocks at a time. */
export interface AuditCaller {
  /** Once it has, no more is asked of the chain. */
  hasLeft(): boolean;
  /** Counts the blocks of one wallet on one network. */
  progress(network: string, done: number, total: number): void;
}

/** Compares one wallet on one network with the ledger. It rejects with `EndpointsFailed` if no endpoint can. */
export type Audit = (open: PaymentQueries, wallet: AuditedWallet, caller: AuditCaller) => Promise<WalletAudit>;

/** A wallet may have withdrawn before its first payment, or never paid at all. */
function withThoseThatWithdrew(payers: AuditedWallet[], ledger: Ledger): AuditedWallet[] {
  const withdrew = ledger.withdrawals.all().map(({ network, from, createdAt, finding }) => ({
    network,
    payer: from,
    since: Math.floor(createdAt / SECOND),
    firstBlock: finding?.block ?? null,
  }));
  const wallets = Map.groupBy([...payers, ...withdrew], ({ network, payer }) => `${network} ${payer}`);
  return [...wallets.values()].map((same) => {
    const blocks = same.flatMap(({ firstBlock }) => firstBlock ?? []);
    const since = Math.min(...same.map((one) => one.since));
    return { ...(same[0] as AuditedWallet), since, firstBlock: blocks.length > 0 ? Math.min(...blocks) : null };
  });
}

/** Raises the alarm for each loss that the observer has not, as when a deposit hid it from the balance. */
function recordLosses(ledger: Ledger, wallet: AuditedWallet, losses: AuditedLoss[], now: number): void {
  const { network, payer, seenOutflows = [] } = wallet;
  const seen = new Set(seenOutflows.map(({ id }) => id));
  const isReported = matchSeen(ofWallet(ledger.records.outflows(-1), wallet).filter(({ id }) => !seen.has(id)));
  ledger.transaction(() => {
    for (const loss of losses)
      if (!isReported(loss) && !ledger.records.hasOutflow(loss.id))
        ledger.append(outflowOf(loss, { ...loss, network }, payer, now));
  });
}

function ofWallet(outflows: Outflow[], { network, payer }: AuditedWallet): Outflow[] {
  return outflows.filter((outflow) => outflow.network === network && outflow.from === payer);
}

function notCompared({ network }: AuditedWallet, error: unknown): WalletAudit {
  if (!(error instanceof EndpointsFailed)) throw error;
  const differences = [`${networkOf(network).name} could not be compared: ${error.message}.`];
  return { compared: 0, open: 0, differences, seen: [], losses: [] };
}

/** Compares the whole ledger with the chain, both ways. It changes no payment, and records what left without one. */
export async function auditChain(
  { ledger, clock }: { ledger: Ledger; clock: Clock },
  payers: AuditedWallet[],
  railOn: (network: string) => { audit: Audit },
  caller: AuditCaller,
): Promise<ChainAudit> {
  const total: ChainAudit = { ok: true, compared: 0, open: 0, differences: [], seen: [] };
  const allSeen = seenOutflows(ledger);
  for (const one of withThoseThatWithdrew(payers, ledger)) {
    const wallet = { ...one, seenOutflows: ofWallet(allSeen, one) };
    const { compared, open, differences, seen, losses } = await railOn(wallet.network)
      .audit(ledger.payments, wallet, caller)
      .catch((error: unknown) => notCompared(wallet, error));
    if (losses.length > 0) recordLosses(ledger, wallet, losses, clock.now());
    total.seen.push(...seen);
    total.compared += compared;
    total.open += open;
    total.differences.push(...differences);
  }
  await ledger.durable();
  return { ...total, ok: total.differences.length === 0 };
}
