import { explainLedgerError, LedgerError } from "../ledger/errors.ts";
import { MAX_CALLS_IN_FLIGHT, SECOND } from "../system/limits.ts";
import { Approvals } from "./approvals.ts";
import { Attempt, refusedEnding } from "./attempt.ts";
import type { Call, CallResult, Ending, Handover } from "./call.ts";
import type { PurchaseDeps } from "./deps.ts";
import { Errand, type Services } from "./errand.ts";
import { Flights } from "./flights.ts";
import { Handovers } from "./handovers.ts";
import { tidy } from "./housekeeping.ts";
import { Probes } from "./probe.ts";
import { readRequest } from "./request.ts";
import { runErrand } from "./run-errand.ts";

/** Until a broken policy says how long a call may wait. */
const DEFAULT_PATIENCE_SECONDS = 45;

/** Takes calls from every adapter. */
export class Purchases {
  readonly approvals: Approvals;
  readonly #services: Services;
  /** By purchase name, the call that is finding out whether there is anything to pay. */
  readonly #turns = new Map<string, Promise<"free" | undefined>>();
  #calls = 0;

  constructor(deps: PurchaseDeps) {
    const handovers = new Handovers(deps);
    this.approvals = new Approvals(deps.ledger, deps.clock);
    this.#services = {
      deps,
      handovers,
      approvals: this.approvals,
      flights: new Flights(deps, handovers),
      probes: new Probes(deps),
    };
  }

  /** Refusals and failures are results. It rejects only on a bug. */
  async fetch(call: Call): Promise<CallResult> {
    const { ledger, clock, rules } = this.#services.deps;
    const inForce = rules();
    const patience =
      "code" in inForce
        ? DEFAULT_PATIENCE_SECONDS
        : Math.min(...inForce.policies.map(({ timeouts }) => timeouts.callSeconds));
    const attempt = new Attempt(call, ledger, clock, patience * SECOND);
    let ending: CallResult | Ending;
    this.#calls++;
    try {
      ending = await this.#run(attempt);
    } catch (thrown) {
      const error = explainLedgerError(thrown);
      if (!(error instanceof LedgerError)) throw error;
      const refused = refusedEnding(
        attempt.receipt,
        { code: "ledger_unavailable", message: error.message },
        clock.now(),
      );
      ending = { ...refused, charged: (attempt.earlier ?? attempt.payment)?.reservation ? "maybe" : "no" };
    } finally {
      this.#calls--;
      attempt.dispose();
    }
    const result = "handover" in ending ? ending : { ...ending, handover: this.#handoverOfUnpaid(ending) };
    if (call.signal.aborted) result.handover.lost();
    return result;
  }

  /** Run at start, and now and then. */
  tidy(): void {
    const { deps, flights, handovers } = this.#services;
    this.approvals.expireOld();
    tidy(deps, (id) => flights.has(id) || handovers.isAttended(id));
  }

  /** Starts nothing new, and resolves when every payment that is being sent has its receipt. */
  async drain(): Promise<void> {
    this.#services.flights.grounded = true;
    this.#services.probes.close();
    await this.#services.flights.landed();
  }

  async #run(attempt: Attempt): Promise<CallResult | Ending> {
    const { call } = attempt;
    if (this.#calls > MAX_CALLS_IN_FLIGHT) {
      return attempt.refuse({
        code: "too_many_calls",
        message: `${MAX_CALLS_IN_FLIGHT} calls are already under way. Try again when some have ended.`,
      });
    }
    const request = readRequest(call);
    if ("code" in request) return attempt.refuse(request);

    // Identical calls that arrive together are one purchase, so the later ones let the first find out what there is to join.
    const name =
      call.intentId === undefined
        ? `${request.requestHash} ${request.headersHash} ${call.agent}`
        : `intent ${call.intentId}`;
    const turn = Promise.withResolvers<"free" | undefined>();
    const endTurn = (found?: "free"): void => {
      if (this.#turns.get(name) === turn.promise) this.#turns.delete(name);
      turn.resolve(found);
    };
    // Once a request is known to be free, those behind it need not go one by one.
    let found: unknown;
    for (let earlier = this.#turns.get(name); earlier && !found; earlier = this.#turns.get(name))
      found = await attempt.until(earlier);
    if (!found && call.mode === "pay") this.#turns.set(name, turn.promise);
    try {
      return await runErrand(new Errand(this.#services, attempt, request, endTurn));
    } finally {
      endTurn();
    }
  }

  /** Nothing was paid for this body, so its file is kept only for a caller that was given the path. */
  #handoverOfUnpaid({ response }: Ending): Handover {
    const remove = (): void => {
      if (response?.body.path) this.#services.deps.downloads.remove(response.body.path);
    };
    return { received: (keepFile) => (keepFile ? undefined : remove()), lost: remove };
  }
}
