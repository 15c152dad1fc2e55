import type { Downloads } from "../content/downloads.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Token } from "../money/catalog.ts";
import type { Transport } from "../net/transport.ts";
import type { ReservedPayment } from "../payment/payment.ts";
import type { GuardResult } from "../payment/receipt.ts";
import type { Facts } from "../policy/facts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Policy } from "../policy/schema.ts";
import type { Chain } from "../rails/reconciler.ts";
import type { Clock } from "../system/clock.ts";
import type { SignerSource } from "../wallet/signer.ts";
import type { Call } from "./call.ts";

/** The rules in force. */
export interface Rules {
  /** A payment must pass each. */
  policies: readonly Policy[];
  /** The only source of endpoints, tokens and mandate issuers. */
  accepted: Policy;
  /** The catalog's and the owner's. */
  tokens: readonly Token[];
}

export interface Screening {
  results: GuardResult[];
  refusal?: Refusal;
}

/** A budget that other machines spend from too. */
export interface SharedBudget {
  readonly joined: boolean;
  /** Whether it would take this payment now. It holds nothing. */
  check(facts: Facts, intentId: string | null): Promise<Refusal | undefined>;
  /** Holds the payment's price, once however often it is asked. */
  reserve(payment: ReservedPayment, facts: Facts, intentId: string | null): Promise<Refusal | undefined>;
}

/** What the purchase path needs from the world. Tests and the simulation pass their own. */
export interface PurchaseDeps {
  ledger: Ledger;
  clock: Clock;
  chain: Chain;
  transport: Transport;
  downloads: Downloads;
  wallet: SignerSource;
  rules(): Rules | Refusal;
  /** Resolves with whether the owner can be shown a request, starting the tray if need be. */
  summonOwner(): Promise<boolean>;
  /** Undefined when no guard has anything to ask. */
  screen?(call: Call, url: string, rules: Rules): Promise<Screening> | undefined;
  fleet?: SharedBudget;
}
