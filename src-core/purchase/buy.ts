import { randomBytes } from "node:crypto";
import { type Invoice, isFlaw, type Offer } from "../invoice/offer.ts";
import { networkOf } from "../money/catalog.ts";
import { formatUsd } from "../money/usd.ts";
import type { Payment, Reservation, ReservedPayment, Target } from "../payment/payment.ts";
import { recordQuote } from "../payment/receipt.ts";
import { remainingBudgets } from "../policy/check-budgets.ts";
import { ASK_REASONS } from "../policy/decide.ts";
import { siteOf } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import {
  CLOCK_SKEW_SECONDS,
  INVOICE_FRESH_MS,
  MAX_WAITING_APPROVALS,
  RESEND_MARGIN_MS,
  SECOND,
} from "../system/limits.ts";
import type { Signer } from "../wallet/signer.ts";
import { LEFT } from "./attempt.ts";
import type { Ending } from "./call.ts";
import { type Choice, choose } from "./choose.ts";
import type { Rules, Screening } from "./deps.ts";
import { AGAIN, type Errand, type StepResult } from "./errand.ts";
import type { Step } from "./next-step.ts";
import type { Invoiced, Probed } from "./probe.ts";

type BuyStep = Extract<Step, { kind: "buy" }>;

/** More would only make every receipt of a long invoice long. */
const MAX_REPORTED_OFFERS = 30;

/** The owner's yes covers these terms from this origin, at this amount or less. */
function covers(approved: Payment, offer: Offer, target: Target): boolean {
  const terms = ({ scheme, transfer, token, payTo, facilitator }: Offer): string =>
    [scheme, transfer, token.network, token.address, payTo, facilitator].join();
  const sameOrigin = new URL(approved.target.url).origin === new URL(target.url).origin;
  return sameOrigin && terms(approved.offer) === terms(offer) && offer.amountAtomic <= approved.offer.amountAtomic;
}

function stillPayable(at: number, offers: readonly Offer[], now: number): boolean {
  return (
    Math.abs(now - at) < INVOICE_FRESH_MS &&
    offers.every(({ expiresAt }) => expiresAt === null || expiresAt - now > RESEND_MARGIN_MS)
  );
}

/**
 * A new payment, from the first request to a reserved row. After anything that waits it returns AGAIN, keeping what it learnt,
 * so the ledger is looked at afresh and the last pass decides and reserves without a pause.
 */
export class Buy {
  readonly #errand: Errand;
  readonly #refreshed = new Map<string, boolean>();
  #invoiced: Invoiced | undefined;
  #screening: Screening | undefined;
  #fleetAsked = false;

  constructor(errand: Errand) {
    this.#errand = errand;
  }

  async step(step: BuyStep, rules: Rules): Promise<StepResult> {
    const { deps, attempt } = this.#errand;
    const { call } = attempt;
    const invoiced = this.#invoiced ?? this.#approvedInvoice(step.approved);
    if (!invoiced) return this.#probe(rules);
    const { invoice, target } = invoiced;
    attempt.receipt.host = siteOf(new URL(target.url)).host;
    if (isFlaw(invoice) || invoice.offers.length === 0) return this.#refuseInvoice(invoice);

    const signer = this.#errand.signer;
    if (!signer) return this.#errand.unlockWallet();
    const choice = choose(deps, {
      invoice,
      rules,
      signer,
      payWith: call.payWith,
      refreshed: this.#refreshed,
      isApproved: (offer) => step.approved !== null && covers(step.approved, offer, target),
      factsFor: (offer) => this.#errand.facts(offer, target, rules, step.repeat),
    });
    if (!("code" in signer) && choice.unread.length > 0) {
      const read = async (network: string): Promise<unknown> =>
        this.#refreshed.set(network, await deps.chain.refresh(network, signer.address));
      await attempt.until(Promise.all(choice.unread.map(read)));
      return AGAIN;
    }
    this.#describe(choice, rules);
    if (choice.decision.verdict === "refuse") return attempt.refuse(choice.decision.refusal);

    // A payment that goes straight through meets the fleet's budget when it is reserved. The owner is not asked for one that will not.
    if (deps.fleet?.joined && !this.#fleetAsked && (call.mode !== "pay" || choice.decision.verdict === "ask")) {
      this.#fleetAsked = true;
      const refusal = await attempt.until(deps.fleet.check(choice.facts, attempt.receipt.intentId));
      return refusal && refusal !== LEFT ? attempt.refuse(refusal) : AGAIN;
    }
    const screening = this.#screening || call.unguarded ? undefined : deps.screen?.(call, target.url, rules);
    if (screening) {
      const screened = await attempt.until(screening);
      if (screened !== LEFT) this.#screening = screened;
      return AGAIN;
    }
    attempt.receipt.guards = this.#screening?.results ?? [];
    if (this.#screening?.refusal) return attempt.refuse(this.#screening.refusal);
    return this.#conclude(step, choice, invoiced, rules, signer as Signer);
  }

  /** Some merchants name a new payee each time, so the invoice that the owner saw is the one to pay while it is fresh. */
  #approvedInvoice(approved: Payment | null): Invoiced | undefined {
    if (!approved || !stillPayable(approved.offeredAt, [approved.offer], this.#errand.deps.clock.now()))
      return undefined;
    const invoice = { offers: [{ index: 0, offer: approved.offer }], passedOver: [] };
    return { kind: "invoice", target: approved.target, invoice, at: approved.offeredAt, redirects: 0 };
  }

  async #probe(rules: Rules): Promise<StepResult> {
    const { attempt, request, probes, deps } = this.#errand;
    const probed = await probes.run(attempt, request, rules, () => this.#errand.endTurn("free"));
    if (probed === LEFT) return AGAIN;
    if (probed.kind === "refused") return attempt.refuse(probed.refusal);
    if (probed.redirects > 0) attempt.receipt.notes.push(`redirected:${probed.redirects}`);
    if (probed.kind === "free") return this.#free(probed);
    // One that waited for its call to come back may have gone stale.
    if (probed.at >= attempt.startedAt || stillPayable(probed.at, [], deps.clock.now())) this.#invoiced = probed;
    return AGAIN;
  }

  #free({ target, status, contentType, response }: Extract<Probed, { kind: "free" }>): Ending {
    const { attempt, deps } = this.#errand;
    const { receipt } = attempt;
    receipt.host = siteOf(new URL(target.url)).host;
    const [bodyBytes, bodySha256] = [response?.body.size ?? null, response?.body.sha256 ?? null];
    receipt.http = {
      status,
      contentType: contentType?.slice(0, 200) ?? null,
      bodyBytes,
      bodySha256,
      totalMs: deps.clock.now() - attempt.startedAt,
    };
    return attempt.end("free", `The server answered HTTP ${status} and asked for no payment.`, {
      response,
      decision: receipt.dryRun ? "free" : null,
    });
  }

  #refuseInvoice(invoice: Invoiced["invoice"]): Ending {
    const { attempt } = this.#errand;
    const flaws = isFlaw(invoice)
      ? [{ index: 0, ...invoice }]
      : (invoice as Invoice).passedOver.slice(0, MAX_REPORTED_OFFERS);
    attempt.receipt.passedOver = flaws;
    const details = [...new Set(flaws.map(({ detail }) => detail))].slice(0, 5).join(" ");
    const unreadable = isFlaw(invoice) && invoice.cause !== "unsupported_x402_version";
    const opening = unreadable
      ? "The merchant's invoice cannot be read."
      : "The invoice has no offer that Purser can pay.";
    return attempt.refuse({
      code: unreadable ? "malformed_402" : "unsupported_terms",
      message: `${opening} ${details} Use another source.`,
    });
  }

  #describe({ offer, facts, decision, passedOver }: Choice, rules: Rules): void {
    const { attempt, deps, request } = this.#errand;
    const { receipt, call } = attempt;
    const { day, host, total } = remainingBudgets(rules.policies, facts.spent);
    Object.assign(receipt, {
      test: networkOf(offer.token.network).test,
      quote: recordQuote(offer),
      passedOver: passedOver.slice(0, MAX_REPORTED_OFFERS),
      verdictPath: decision.path,
      rule: decision.verdict === "refuse" ? null : decision.rule,
      budgets: { day: String(day), host: String(host), total: total === null ? null : String(total) },
    });
    if (call.mode === "pay") return;
    attempt.history = deps.ledger.merchants.history(receipt, offer);
    if (offer.priceMicroUsd === 0n) return;
    deps.ledger.transaction(() =>
      deps.ledger.merchants.noteQuote(call.agent, request.requestHash, offer.priceMicroUsd, facts.now),
    );
  }

  #conclude(
    { approved, replaces }: BuyStep,
    choice: Choice,
    invoiced: Invoiced,
    rules: Rules,
    signer: Signer,
  ): StepResult | Promise<StepResult> {
    const { attempt, deps, approvals, request, flights } = this.#errand;
    const { ledger } = deps;
    const { offer, decision } = choice;
    const reasons = decision.verdict === "ask" ? decision.reasons : [];
    // Whoever saw the amount has answered any question about the amount, but not one about paying twice.
    const answered = (approval: Payment): boolean =>
      reasons.every((reason) => reason === "threshold" || reason === "above_quote" || approval.asks.includes(reason));
    const approval = approved && covers(approved, offer, invoiced.target) && answered(approved) ? approved : null;
    const mustAsk = reasons.length > 0 && !approval;
    if (mustAsk && approvals.waiting().length >= MAX_WAITING_APPROVALS) return attempt.refuse(TOO_MANY_APPROVALS);

    if (attempt.call.mode !== "pay") {
      const price = `${offer.scheme === "upto" ? "up to " : ""}${formatUsd(offer.priceMicroUsd)}`;
      const next = mustAsk
        ? `The real call would ask the owner for ${price}, because ${reasons.map((reason) => ASK_REASONS[reason]).join(" and ")}.`
        : `The real call would pay ${price} at once.`;
      return attempt.end("dry_run", next, { decision: mustAsk ? "would_ask" : "would_pay" });
    }
    if (attempt.call.payWith && attempt.call.payWith.toLowerCase() !== offer.token.symbol.toLowerCase())
      attempt.receipt.notes.push("pay_with_not_available");
    if (attempt.receipt.rule?.startsWith("approval.preApproved"))
      attempt.receipt.notes.push(`preapproved:${attempt.receipt.rule.endsWith("Hosts") ? "host" : "cap"}`);

    const write = (): Payment => {
      if (approved && !approval) ledger.update(approved.id, { state: "expired" });
      const terms = {
        agent: attempt.call.agent,
        mandate: attempt.receipt.mandate,
        offer,
        offeredAt: invoiced.at,
        target: invoiced.target,
        guards: attempt.receipt.guards,
      };
      const state = mustAsk
        ? { state: "waiting" as const, reservation: null, openReceiptId: null }
        : this.#reserve(choice, rules, signer);
      let row: Payment;
      if (approval) row = ledger.update(approval.id, { ...terms, ...state });
      else {
        row = { ...this.#errand.blankPayment(), ...terms, ...state, asks: reasons };
        ledger.create(row);
      }
      // Other intents may have waited for the same approval. It pays for this one, and they have bought nothing.
      if (approval) ledger.unbindIntents(row.id);
      ledger.bindIntent(attempt.receipt.intentId, row.id);
      if (!mustAsk) for (const { id } of replaces) ledger.supersede(id, row.id);
      return row;
    };
    const reserving = mustAsk ? undefined : ledger.sharedTransaction(write);
    const payment = reserving?.result ?? ledger.transaction(write);
    attempt.concerns(payment);
    this.#errand.endTurn();
    if (!reserving) return AGAIN;
    const launch = { attempt, request, rules, signer, facts: choice.facts, reserved: reserving.committed };
    return flights.launch({ ...launch, payment: payment as ReservedPayment });
  }

  #reserve(
    { offer, permitNonce, facts: { now } }: Choice,
    rules: Rules,
    signer: Signer,
  ): Pick<Payment, "state" | "reservation" | "openReceiptId"> {
    const {
      deps: { ledger },
      attempt: { receipt },
    } = this.#errand;
    const seconds = Math.floor(now / SECOND);
    const lifetime = Math.min(offer.lifetimeSeconds, ...rules.policies.map((policy) => policy.maxAuthorizationSeconds));
    const day = ledger.today();
    ledger.settings.set("lastDay", day);
    const reservation: Reservation = {
      payer: signer.address,
      nonce: offer.nonce ?? `0x${randomBytes(32).toString("hex")}`,
      validAfter: seconds - CLOCK_SKEW_SECONDS,
      validBefore: Math.min(seconds + lifetime, Math.floor((offer.expiresAt ?? Infinity) / SECOND)),
      permitNonce,
      at: now,
      day,
      receiptId: receipt.id,
    };
    return { state: "reserved", reservation, openReceiptId: receipt.id };
  }
}

const TOO_MANY_APPROVALS: Refusal = {
  code: "too_many_approvals",
  message: `${MAX_WAITING_APPROVALS} payments are already waiting for the owner. Wait for their answers before asking for more.`,
};
