import { networkOf } from "../money/catalog.ts";
import { newId } from "../payment/new-id.ts";
import type { Payment, Target } from "../payment/payment.ts";
import type { Facts, PricedOffer, Repeat } from "../policy/facts.ts";
import { siteOf, withoutQuery } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Signer } from "../wallet/signer.ts";
import type { Approvals } from "./approvals.ts";
import { type Attempt, LEFT } from "./attempt.ts";
import type { CallResult, Ending } from "./call.ts";
import type { PurchaseDeps, Rules } from "./deps.ts";
import type { Flights } from "./flights.ts";
import type { Handovers } from "./handovers.ts";
import type { Probes } from "./probe.ts";
import type { PaidRequest } from "./request.ts";

/** Something was waited for, so the ledger may have changed: look again. */
export const AGAIN = Symbol("again");

export type StepResult = CallResult | Ending | typeof AGAIN;

/** What all calls share. */
export interface Services {
  deps: PurchaseDeps;
  approvals: Approvals;
  flights: Flights;
  handovers: Handovers;
  probes: Probes;
}

/** One valid call, with what each of its steps needs. */
export class Errand implements Services {
  readonly deps: PurchaseDeps;
  readonly approvals: Approvals;
  readonly flights: Flights;
  readonly handovers: Handovers;
  readonly probes: Probes;
  readonly attempt: Attempt;
  readonly request: PaidRequest;
  /** Lets identical calls that arrived meanwhile look at the ledger. */
  readonly endTurn: (found?: "free") => void;
  #unlocked: Signer | Refusal | undefined;
  #hasMadePayment = false;

  constructor(services: Services, attempt: Attempt, request: PaidRequest, endTurn: (found?: "free") => void) {
    this.deps = services.deps;
    this.approvals = services.approvals;
    this.flights = services.flights;
    this.handovers = services.handovers;
    this.probes = services.probes;
    this.attempt = attempt;
    this.request = request;
    this.endTurn = endTurn;
  }

  /** Undefined until the wallet has been tried. */
  get signer(): Signer | Refusal | undefined {
    return this.deps.wallet.ready() ?? this.#unlocked;
  }

  async unlockWallet(): Promise<typeof AGAIN> {
    const unlocked = await this.attempt.until(this.deps.wallet.unlock());
    if (unlocked !== LEFT) this.#unlocked = unlocked;
    return AGAIN;
  }

  facts(offer: PricedOffer, target: Target, rules: Rules, repeat: Repeat | null): Facts {
    const { ledger, clock } = this.deps;
    const { agent, tightening, mode } = this.attempt.call;
    const now = clock.now();
    const { signer } = this;
    const url = new URL(target.url);
    const site = siteOf(url);
    return {
      now,
      site,
      resource: withoutQuery(url),
      steeredBy: target.steeredBy ? siteOf(new URL(target.steeredBy)) : null,
      offer,
      payer: signer && "address" in signer ? signer.address : null,
      tightening,
      mandateIssuers: rules.accepted.mandateIssuers,
      paused: ledger.settings.get("paused") !== undefined,
      autoDeniedUntil: ledger.merchants.autoDeniedUntil(site.host, now),
      spent: ledger.tallies.spent({
        test: networkOf(offer.token.network).test,
        day: ledger.today(),
        host: site.host,
        agent,
        now,
      }),
      // A quote becomes the last quote, so the real call would not be above it.
      quotedMicroUsd: mode === "pay" ? ledger.merchants.quoted(agent, this.request.requestHash, now) : null,
      repeat,
    };
  }

  /** The parts of a new row that do not come from the invoice. The call's first payment shares its id with its receipt. */
  blankPayment(): Omit<
    Payment,
    | "state"
    | "agent"
    | "mandate"
    | "offer"
    | "offeredAt"
    | "target"
    | "guards"
    | "asks"
    | "reservation"
    | "openReceiptId"
  > {
    const { id, host, reason, test, rule } = this.attempt.receipt;
    const { method, url, requestHash, headersHash } = this.request;
    const now = this.deps.clock.now();
    const paymentId = this.#hasMadePayment ? newId() : id;
    this.#hasMadePayment = true;
    return {
      id: paymentId,
      createdAt: now,
      changedAt: now,
      method,
      url,
      host,
      requestHash,
      headersHash,
      reason,
      test,
      rule: rule ?? "",
      lastAttemptAt: null,
      retryAt: null,
      resentSettled: false,
      supersededBy: null,
      delivery: "none",
      content: null,
      claim: null,
      finding: null,
    };
  }
}
