import type { GrantInput } from "../ipc/views.ts";
import { least } from "../money/budget.ts";
import { toMicroUsd, toUsd } from "../money/usd.ts";
import type { Grant, GrantTerms } from "../payment/grant.ts";
import { newId } from "../payment/new-id.ts";
import { patternsOf } from "../policy/grant.ts";
import { formatHostPattern, matchesHost, siteOf } from "../policy/hosts.ts";
import { asksOnlyThreshold, waitingForOwner } from "../purchase/ask.ts";
import type { PurchaseDeps } from "../purchase/call.ts";
import { UserError } from "../system/errors.ts";
import { checkRoom, readTerms } from "./grant-terms.ts";
/** What the owner can do about grants. Only the tray's table is given this. */
export class Granting {
  readonly #deps: Pick<PurchaseDeps, "ledger" | "clock" | "rules">;

  constructor(deps: Pick<PurchaseDeps, "ledger" | "clock" | "rules">) {
    this.#deps = deps;
  }

  /** Gives what an agent asked for, on the terms that the owner saw or wrote. False if it is no longer waiting. */
  approve(id: string, terms: GrantInput): boolean {
    const request = this.#inState("waiting", id);
    if (request) this.#give(request, terms);
    return request !== undefined;
  }

  /** Gives a grant unasked, and returns its id. */
  give(agent: string, testOnly: boolean, terms: GrantInput, paymentId?: string): string {
    const id = newId();
    this.#give(
      { id, agent, testOnly, paymentId, asked: null, reason: null, note: null, createdAt: this.#deps.clock.now() },
      terms,
    );
    return id;
  }

  /** Approves a waiting payment, with a grant for it and `moreUsd` besides at its host. False if it is no longer waiting. */
  approveWithMore(paymentId: string, moreUsd: number, minutes: number | undefined): boolean {
    const { ledger, clock } = this.#deps;
    const payment = waitingForOwner(ledger, clock.now()).find(({ id }) => id === paymentId);
    if (!payment) return false;
    const price = payment.offer.priceMicroUsd;
    const hosts = [formatHostPattern({ host: payment.host, subdomains: false, port: null })];
    ledger.transaction(() => {
      ledger.apply(paymentId, { type: "approved" });
      // The owner has seen this price, and no higher one.
      const terms = { usd: toUsd(price + toMicroUsd(moreUsd)), hosts, maxPriceUsd: toUsd(price), minutes };
      this.give(payment.agent, payment.test, terms, paymentId);
    });
    return true;
  }

  deny(id: string, note: string | null): boolean {
    return this.#move(id, "waiting", { state: "denied", note });
  }

  undoDenial(id: string): boolean {
    return this.#move(id, "denied", { state: "waiting", note: null, createdAt: this.#deps.clock.now() });
  }

  /** What has already been sent under it stays payable. Resolves once a power cut could not bring it back. */
  async end(id: string): Promise<boolean> {
    const wasLive = this.#move(id, "given", { state: "ended" });
    await this.#deps.ledger.durable();
    return wasLive;
  }

  #inState(state: Grant["state"], id: string): Grant | undefined {
    return this.#deps.ledger.grants.inState(state, this.#deps.clock.now()).find((grant) => grant.id === id);
  }

  #move(id: string, from: Grant["state"], changes: Partial<Grant>): boolean {
    const grant = this.#inState(from, id);
    if (grant) this.#deps.ledger.noteGrant({ ...grant, ...changes, changedAt: this.#deps.clock.now() });
    return grant !== undefined;
  }

  #give(origin: Omit<Grant, keyof GrantTerms | "state" | "changedAt">, input: GrantInput): void {
    const { ledger, clock, rules: rulesInForce } = this.#deps;
    const [rules, now] = [rulesInForce(), clock.now()];
    if ("code" in rules) throw new UserError(rules.message);
    const terms = readTerms(input, rules.policies);
    const refusal = checkRoom(ledger, rules.policies, BigInt(terms.amountMicroUsd), now);
    if (refusal) throw new UserError(refusal.message);
    ledger.transaction(() => {
      ledger.noteGrant({ ...origin, ...terms, state: "given", changedAt: now });
      // It answers the only question that these were put to the owner for. Their callers start again, under the grant.
      let left = BigInt(terms.amountMicroUsd);
      const hosts = patternsOf(terms);
      for (const payment of ledger.payments.asked()) {
        const price = payment.offer.priceMicroUsd;
        const isCovered =
          payment.agent === origin.agent &&
          (payment.test || !origin.testOnly) &&
          matchesHost(hosts, siteOf(new URL(payment.target.url))) &&
          price <= least([left, BigInt(terms.maxPriceMicroUsd)]);
        if (!isCovered) continue;
        left -= price;
        if (payment.state === "waiting" && asksOnlyThreshold(payment)) ledger.apply(payment.id, { type: "expired" });
      }
    });
  }
}
