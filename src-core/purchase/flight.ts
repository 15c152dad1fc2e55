import type { HeaderMap } from "../invoice/decode.ts";
import { paymentHeader } from "../invoice/payment-header.ts";
import { LedgerError } from "../ledger/errors.ts";
import type { Payment, ReservedPayment } from "../payment/payment.ts";
import type { Receipt } from "../payment/receipt.ts";
import { PAUSED } from "../policy/decide.ts";
import type { Facts } from "../policy/facts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { SCHEMES } from "../rails/evm/schemes.ts";
import { messageOf } from "../system/errors.ts";
import { SECOND, SIGN_TIMEOUT_MS } from "../system/limits.ts";
import type { Signer } from "../wallet/signer.ts";
import { type Attempt, chargedFor, refusedEnding } from "./attempt.ts";
import type { Call, Ending, Progress } from "./call.ts";
import type { PurchaseDeps, Rules } from "./deps.ts";
import type { Handovers } from "./handovers.ts";
import { contentOf, describeDelivery, describeFailure, isSuccess, type Landing } from "./landing.ts";
import type { PaidRequest } from "./request.ts";
import { sendPayment } from "./send-payment.ts";

export interface Launch {
  attempt: Attempt;
  request: PaidRequest;
  rules: Rules;
  signer: Signer;
  facts: Facts;
  /** Its `openReceiptId` is the attempt's. */
  payment: ReservedPayment;
  /** For a new payment, the commit of its reservation. */
  reserved?: Promise<void>;
}

export const CANCELLED: Refusal = { code: "cancelled", message: "The caller gave up before anything was paid." };

function asRefusal(error: unknown): Refusal {
  if (error instanceof LedgerError) return { code: "ledger_unavailable", message: error.message };
  throw error;
}

/** One signing and sending of a reserved payment. It runs to its receipt whether or not anyone is still waiting. */
export class Flight {
  readonly listeners = new Set<Call>();
  readonly #deps: PurchaseDeps;
  readonly #handovers: Handovers;
  readonly #launch: Launch;
  readonly #draft: Receipt;
  readonly #onLanded: () => void;
  #markedAsSent = false;

  /** `onLanded` is called once the ledger has the ending. Until then a call for the same purchase joins this flight. */
  constructor(deps: PurchaseDeps, handovers: Handovers, launch: Launch, onLanded: () => void) {
    this.#deps = deps;
    this.#handovers = handovers;
    this.#launch = launch;
    this.#draft = { ...launch.attempt.receipt };
    this.#onLanded = onLanded;
  }

  async fly(): Promise<Ending> {
    try {
      const unreserved = await this.#launch.reserved?.catch(asRefusal);
      if (unreserved) return this.#abandon(unreserved);
      const prepared = await this.#prepare();
      if ("code" in prepared) return await this.#stop(prepared);
      const stopped = await this.#clearToSend().catch(asRefusal);
      if (stopped) return await this.#stop(stopped);
      const onProgress = (progress: Progress): void => {
        for (const call of this.listeners) call.onProgress?.(progress);
      };
      return await this.#land(await sendPayment(this.#deps, this.#launch, prepared.header, onProgress));
    } finally {
      this.#onLanded();
    }
  }

  /** The one place where a payment is signed. The signature stays in the process until the row is on disk. */
  async #prepare(): Promise<{ header: HeaderMap } | Refusal> {
    const { ledger, clock, fleet } = this.#deps;
    const { payment, signer, attempt, facts } = this.#launch;
    const timeout = Promise.withResolvers<never>();
    let cancelTimeout: (() => void) | undefined;
    try {
      const onDisk = ledger.durable();
      if (fleet?.joined) {
        const [refusal] = await Promise.all([fleet.reserve(payment, facts, attempt.receipt.intentId), onDisk]);
        // What was sent before is already in the fleet's budget, or is from before the fleet.
        if (refusal && (payment.lastAttemptAt === null || refusal.code === "paused")) return refusal;
      }
      cancelTimeout = clock.after(SIGN_TIMEOUT_MS, () =>
        timeout.reject(new Error(`it took over ${SIGN_TIMEOUT_MS / SECOND} s`)),
      );
      const signing = SCHEMES[payment.offer.transfer].build(payment.offer, payment.reservation, signer.sign);
      const [signed] = await Promise.all([Promise.race([signing, timeout.promise]), onDisk]);
      return { header: paymentHeader(payment.offer, signed, payment.id) };
    } catch (error) {
      if (error instanceof LedgerError) return asRefusal(error);
      return {
        code: "signing_failed",
        message: `The wallet could not sign (${messageOf(error).split("\n")[0]}). Nothing was sent; try again.`,
      };
    } finally {
      cancelTimeout?.();
    }
  }

  /** Signing may have taken a while. */
  async #clearToSend(): Promise<Refusal | undefined> {
    const { ledger, clock } = this.#deps;
    const { payment, attempt } = this.#launch;
    if (attempt.call.signal.aborted && !this.#handovers.isAttended(payment.id)) return CANCELLED;
    if (ledger.settings.get("paused")) return PAUSED;
    const changes = {
      ...(payment.state === "reserved" && { state: "sent" as const }),
      lastAttemptAt: clock.now(),
      resentSettled: payment.resentSettled || payment.state === "settled",
    };
    await ledger.sharedTransaction(() => ledger.update(payment.id, changes)).committed;
    this.#markedAsSent = true;
    return ledger.settings.get("paused") ? PAUSED : undefined;
  }

  /** The reservation was undone, so there is no payment to close. */
  #abandon(refusal: Refusal): Ending {
    const draft = { ...this.#draft, paymentId: null, notes: [...this.#draft.notes, "receipt_not_recorded"] };
    const ending = refusedEnding(draft, refusal, this.#deps.clock.now());
    return { ...ending, charged: chargedFor(this.#launch.attempt.earlier ?? null) };
  }

  /** Nothing left the process this time. If the row was never marked as sent, the hold goes. */
  async #stop(refusal: Refusal): Promise<Ending> {
    const ending = refusedEnding(this.#draft, refusal, this.#deps.clock.now());
    const { state, resentSettled } = this.#launch.payment;
    const release = state === "reserved" && !this.#markedAsSent;
    const { payment } = await this.#close(ending.receipt, release ? { state: "released" } : { resentSettled });
    return { ...ending, payment, charged: release ? "no" : chargedFor(payment) };
  }

  async #land(landing: Landing): Promise<Ending> {
    const { ledger, clock } = this.#deps;
    const { attempt, payment: launched } = this.#launch;
    const { status, response, failure, claim, retryAt, resultAt, unheard } = landing;
    const now = clock.now();
    const delivered = response && isSuccess(status) ? response : null;
    const stored = ledger.payments.get(launched.id) ?? launched;
    // The one resend of a settled payment is not used up by a merchant that could not take it.
    const current = unheard ? { ...stored, resentSettled: launched.resentSettled } : stored;
    const { outcome, next } = delivered
      ? { outcome: "paid_delivered" as const, next: describeDelivery(current) }
      : describeFailure(current, landing);
    const receipt: Receipt = {
      ...this.#draft,
      ts: now,
      outcome,
      explanation: delivered ? null : next,
      claim,
      notes: [
        ...this.#draft.notes,
        ...(resultAt ? ["redirected_after_payment"] : []),
        ...(failure ? [failure.code] : []),
      ],
      http:
        status === null
          ? null
          : {
              status,
              contentType: response?.headers["content-type"]?.slice(0, 200) ?? null,
              bodyBytes: response?.body.size ?? null,
              bodySha256: response?.body.sha256 ?? null,
              totalMs: now - attempt.startedAt,
            },
    };
    const changes: Partial<Payment> = delivered
      ? { delivery: "delivered", content: contentOf(delivered, receipt.id, now), retryAt: null, resultAt: undefined }
      : { delivery: "failed", retryAt, resultAt, resentSettled: current.resentSettled };
    // A later refusal of the same authorization does not unsay a claim that it was settled.
    const { payment, recorded } = await this.#close(receipt, {
      ...changes,
      claim: current.claim?.success && !claim?.success ? current.claim : claim,
    });
    // In one step with the content's arrival, so that a call either joins in time or collects.
    this.#onLanded();
    if (delivered && recorded) this.#handovers.arrived(payment.id, delivered);
    if (!delivered && response?.body.path && !this.#handovers.isAttended(payment.id))
      this.#deps.downloads.remove(response.body.path);
    return {
      receipt,
      payment,
      charged: chargedFor(payment),
      next,
      retryAt: delivered ? null : retryAt,
      response,
      decision: null,
      history: attempt.history,
    };
  }

  /** If this cannot be written, the row still owes its receipt, and housekeeping writes one when it can. */
  async #close(receipt: Receipt, changes: Partial<Payment>): Promise<{ payment: Payment; recorded: boolean }> {
    const { ledger } = this.#deps;
    const launched = this.#launch.payment;
    const write = (): Payment => {
      ledger.append(receipt);
      const payment = ledger.update(launched.id, { ...changes, openReceiptId: null });
      if (payment.delivery === "delivered") ledger.merchants.notePaid(payment);
      return payment;
    };
    try {
      const { result, committed } = ledger.sharedTransaction(write);
      // Paid content rests on this write, so it does not go down with another payment's.
      const payment = await committed.then(
        () => result,
        () => ledger.transaction(write),
      );
      return { payment, recorded: true };
    } catch (error) {
      if (!(error instanceof LedgerError)) throw error;
      receipt.notes = [...receipt.notes, "receipt_not_recorded"];
      return { payment: { ...launched, ...changes }, recorded: false };
    }
  }
}
