import type { ReservedPayment } from "../payment/payment.ts";
import { LAPSE_OVERDUE_MS, SECOND } from "../system/limits.ts";
import { awaitOwner, refuseAsDenied } from "./ask-owner.ts";
import { Buy } from "./buy.ts";
import type { CallResult, Ending } from "./call.ts";
import { AGAIN, type Errand, type StepResult } from "./errand.ts";
import { CANCELLED } from "./flight.ts";
import { nextStep, type Step } from "./next-step.ts";
import { collect, comeBack, join, refuseDuplicate, refusePaidForNothing, resend } from "./resume.ts";

/** The one path from a request to its receipt. Each pass looks at the ledger and acts on it in the same turn. */
export async function runErrand(errand: Errand): Promise<CallResult | Ending> {
  const { attempt, request, deps, flights, handovers } = errand;
  const { ledger, clock, chain } = deps;
  const { agent, intentId, signal } = attempt.call;
  let buy = new Buy(errand);
  /** Whether the chain answered, for each payment whose fate this call has asked it. */
  const asked = new Map<string, boolean>();

  const unverifiable = ({ id, offer, reservation, seenSpent }: ReservedPayment): boolean => {
    const view = chain.view(offer.token.network, reservation.payer);
    if (!asked.has(id) || seenSpent) return false;
    const overdue = clock.now() > reservation.validBefore * SECOND + LAPSE_OVERDUE_MS;
    return overdue || !asked.get(id) || view?.problem !== null;
  };

  async function askChain({ id, offer, reservation }: ReservedPayment): Promise<typeof AGAIN> {
    asked.set(id, (await attempt.until(chain.refresh(offer.token.network, reservation.payer))) === true);
    return AGAIN;
  }

  function act(step: Step): StepResult | Promise<StepResult> {
    switch (step.kind) {
      case "join":
        return join(errand, step.payment);
      case "collect":
        return collect(errand, step.payment);
      case "expiring":
        return asked.has(step.payment.id) ? comeBack(errand, step.payment, step.kind) : askChain(step.payment);
      case "retry_after":
        return comeBack(errand, step.payment, step.kind);
      case "duplicate":
        return refuseDuplicate(errand, step.payment);
      case "paid_for_nothing":
        return refusePaidForNothing(errand, step.payment);
      case "denied":
        return refuseAsDenied(errand, step.payment);
      case "conflict":
        return attempt.refuse({
          code: "intent_conflict",
          message: "This `intentId` already names a request with another method, URL or body. Use a new one.",
        });
    }
    if (flights.grounded)
      return attempt.end(
        "payment_in_progress",
        "Purser's core is stopping, and this call has paid nothing. Repeat the same call.",
      );
    const rules = deps.rules();
    if ("code" in rules) return attempt.refuse(rules);
    switch (step.kind) {
      case "resend":
        return resend(errand, step.payment, rules);
      case "wait":
        // Whatever was fetched before the wait is stale after it.
        buy = new Buy(errand);
        return awaitOwner(errand, step.payment, rules);
      case "buy":
        return buy.step(step, rules);
    }
  }

  for (;;) {
    if (signal.aborted) return attempt.refuse(CANCELLED);
    if (attempt.left)
      return attempt.end("payment_in_progress", "The request is still under way. Repeat the same call to go on.");
    const step = nextStep({
      request,
      agent,
      hasIntent: intentId !== undefined,
      byIntent: intentId === undefined ? [] : ledger.payments.byIntent(intentId),
      byRequest: ledger.payments.resumable(request.requestHash),
      now: clock.now(),
      find: (id) => ledger.payments.get(id),
      inFlight: ({ id }) => flights.has(id),
      attendants: ({ id }) => handovers.attendants(id),
      unverifiable,
    });
    attempt.earlier = "replaces" in step ? step.replaces[0] : "payment" in step ? step.payment : undefined;
    const result = await act(step);
    if (result !== AGAIN) return result;
  }
}
