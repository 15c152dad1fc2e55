import type { Address, Token } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Block } from "./chain-reader.ts";
import type { Cursor } from "./cursor.ts";
import type { Evidence } from "./evidence.ts";

export interface NonceCheck {
  payment: ReservedPayment;
  /** Null where the contract gives no answer. */
  used: boolean | null;
}

/** What was read from one run of blocks. Its payments are as they were then: their terms hold, and their states may not. */
export interface Facts {
  payer: Address;
  tokens: readonly Token[];
  /** How far the chain has been read, with these blocks. */
  cursor: Cursor;
  evidence: Evidence;
  /** Held payments whose nonce is used at a deep block. */
  used: ReservedPayment[];
  /** Absent for older blocks. */
  latest?: LatestFacts;
}

/** What only a reading of the newest blocks finds out. */
export interface LatestFacts {
  /** Where the nonces were checked. The cursor stays behind it while logs seem to be missing. */
  deep: Block;
  /** Settled payments that a reorganisation has undone. */
  undone: ReservedPayment[];
  /** Held or undone payments that no log names. `searchedOut` means that the search for its log has run its course. */
  due: (NonceCheck & { searchedOut: boolean })[];
  /** Permit2 payments whose search has run its course, with no block left to read. */
  lost: NonceCheck[];
}
