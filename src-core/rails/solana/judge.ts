import type { ReservedPayment } from "../../payment/payment.ts";
import { Findings, placeOfBlock } from "../findings.ts";
import { type Loss, outflowOf } from "../loss.ts";
import type { Judgement, PaymentQueries } from "../observer.ts";
import type { Movement, TokenAccount } from "./movement.ts";
import type { State } from "./node.ts";

/** What one pass found out about one token account. All of it is final. */
export interface AccountScan {
  account: TokenAccount;
  paid: { payment: ReservedPayment; movement: Movement }[];
  /** Their blockhashes are dead, and a whole history does not hold them. */
  dead: ReservedPayment[];
  losses: Loss[];
}

/** What the scans mean for the payments as they are now. */
export function judge(all: AccountScan[], state: State, payments: PaymentQueries, now: number): Judgement {
  const findings = new Findings(payments, now);
  for (const { payment, movement } of all.flatMap(({ paid }) => paid)) {
    const place = { block: movement.slot, blockTime: movement.blockTime, txHash: movement.signature, logIndex: null };
    findings.settle(payment, { ...place, amount: payment.offer.amountAtomic }, true);
  }
  for (const payment of all.flatMap(({ dead }) => dead))
    findings.lapse(payment, "expired", placeOfBlock(state.slot, state.timestamp));
  const outflows = all.flatMap(({ account, losses }) =>
    losses.map((loss) => outflowOf(loss, account.token, account.owner, now)),
  );
  return { events: findings.events, outflows };
}
