import type { Ledger } from "../ledger/ledger.ts";
import type { Outflow } from "../ledger/record.ts";
import { seenOutflows } from "../ledger/unseen-outflows.ts";
import type { Address } from "../money/catalog.ts";
import { SECOND } from "../system/limits.ts";
import type { PaymentQueries } from "./observer.ts";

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

/** Compares one wallet on one network with the ledger. */
export type Audit = (open: PaymentQueries, wallet: AuditedWallet, caller: AuditCaller) => Promise<ChainAudit>;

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

/** Compares the whole ledger with the chain, both ways. It changes nothing. */
export async function auditChain(
  ledger: Ledger,
  payers: AuditedWallet[],
  railOn: (network: string) => { audit: Audit },
  caller: AuditCaller,
): Promise<ChainAudit> {
  const total: ChainAudit = { ok: true, compared: 0, open: 0, differences: [], seen: [] };
  const allSeen = seenOutflows(ledger);
  for (const wallet of withThoseThatWithdrew(payers, ledger)) {
    const own = allSeen.filter(({ network, from }) => network === wallet.network && from === wallet.payer);
    const { compared, open, differences, seen } = await railOn(wallet.network).audit(
      ledger.payments,
      { ...wallet, seenOutflows: own },
      caller,
    );
    total.seen.push(...seen);
    total.compared += compared;
    total.open += open;
    total.differences.push(...differences);
  }
  return { ...total, ok: total.differences.length === 0 };
}
