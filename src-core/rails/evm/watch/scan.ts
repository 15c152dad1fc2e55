import type { Outflow } from "../../../ledger/record.ts";
import type { Address, Token } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Cursor } from "./cursor.ts";
import type { Evidence } from "./evidence.ts";

export interface NonceCheck {
  payment: ReservedPayment;
  /** Null where the contract gives no answer. */
  used: boolean | null;
}

/** A balance fell by more than payments and logged transfers explain. */
interface Fall extends Pick<Outflow, "source"> {
  token: Address;
  amount: bigint;
  /** The block by which it had. */
  block: number;
}

/** What was read from one run of blocks. Its payments are as they were then: their terms hold, and their states may not. */
export interface Scan {
  payer: Address;
  tokens: readonly Token[];
  /** How far the chain has been followed, with these blocks. */
  cursor: Cursor;
  evidence: Evidence;
  /** Permit2 payments whose nonce is used, and which have no log of their own. Any of them may own an unexplained transfer. */
  used: ReservedPayment[];
  falls?: Fall[];
  /** Absent for older blocks. */
  latest?: HeadScan;
}

/** What only a reading of the newest blocks finds out. */
export interface HeadScan {
  /** The chain's time when the nonces were checked, in seconds. */
  checkedAt: number;
  /** Settled payments that a reorganisation has undone. */
  undone: ReservedPayment[];
  /** Held or undone payments that no log names. */
  due: NonceCheck[];
  /** Permit2 payments whose log was searched for in vain. */
  lost: NonceCheck[];
}
