import { messageOf } from "../errors.ts";
import type { HeaderMap } from "../invoice/decode.ts";
import { paymentHeader } from "../invoice/payment-header.ts";
import { LedgerError } from "../ledger/ledger.ts";
import type { Payment, ReservedPayment } from "../ledger/payment.ts";
import type { Receipt } from "../ledger/record.ts";
import { SECOND, SIGN_TIMEOUT_MS } from "../limits.ts";
import { PAUSED } from "../policy/decide.ts";
import type { Facts } from "../policy/facts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { SCHEMES } from "../schemes/index.ts";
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
  /** Earlier payments for the same purchase, which the owner let this one supersede. */
  replaces?: readonly Payment[];
}

export const CANCELLED: Refusal = { code: "cancelled", message: "The caller gave up before anything was paid." };

/** One signing and sending of a reserved payment. It runs to its receipt whether or not anyone is still waiting. */
export class Flight {
  readonly listeners = new Set<Call>();
  readonly #deps: PurchaseDeps;
  readonly #handovers: Handovers;
  readonly #launch: Launch;
  readonly #draft: Receipt;
  readonly #onLanded: () => void;

  /** `onLanded` is called in the same turn as the ledger is told, so that no call sees the one without the other. */
  constructor(deps: PurchaseDeps, handovers: Handovers, launch: Launch, onLanded: () => void) {
    this.#deps = deps;
    this.#handovers = handovers;
    this.#launch = launch;
    this.#draft = { ...launch.attempt.receipt };
    this.#onLanded = onLanded;
  }

  async fly(): Promise<Ending> {
    try {
      const prepared = await this.#prepare();
      const stopped = "code" in prepared ? prepared : this.#clearToSend();
      if (stopped) return this.#stop(stopped);
      const onProgress = (progress: Progress): void => {
        for (const call of this.listeners) call.onProgress?.(progress);
      };
      return this.#land(
        await sendPayment(this.#deps, this.#launch, (prepared as { header: HeaderMap }).header, onProgress),
      );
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
      if (error instanceof LedgerError) return { code: "ledger_unavailable", message: error.message };
      return {
        code: "signing_failed",
        message: `The wallet could not sign (${messageOf(error).split("\n")[0]}). Nothing was sent; try again.`,
      };
    } finally {
      cancelTimeout?.();
    }
  }

  /** Signing may have taken a while. */
  #clearToSend(): Refusal | undefined {
    const { ledger, clock } = this.#deps;
    const { payment, attempt } = this.#launch;
    if (attempt.call.signal.aborted && !this.#handovers.isAttended(payment.id)) return CANCELLED;
    try {
      if (ledger.settings.get("paused")) return PAUSED;
      const state = payment.state === "reserved" ? { state: "sent" as const } : {};
      ledger.update(payment.id, {
        ...state,
        lastAttemptAt: clock.now(),
        resentSettled: payment.resentSettled || payment.state === "settled",
      });
      return undefined;
    } catch (error) {
      if (error instanceof LedgerError) return { code: "ledger_unavailable", message: error.message };
      throw error;
    }
  }

  /** Nothing left the process this time. If nothing ever has, the hold goes. */
  #stop(refusal: Refusal): Ending {
    const ending = refusedEnding(this.#draft, refusal, this.#deps.clock.now());
    const release = this.#launch.payment.state === "reserved" ? { state: "released" as const } : {};
    const { payment } = this.#close(ending.receipt, release);
    return { ...ending, payment, charged: "state" in release ? "no" : chargedFor(payment) };
  }

  #land(landing: Landing): Ending {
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
    const { payment, recorded } = this.#close(receipt, {
      ...changes,
      claim: current.claim?.success && !claim?.success ? current.claim : claim,
    });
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
  #close(receipt: Receipt, changes: Partial<Payment>): { payment: Payment; recorded: boolean } {
    const { ledger } = this.#deps;
    const launched = this.#launch.payment;
    try {
      return ledger.transaction(() => {
        ledger.append(receipt);
        const payment = ledger.update(launched.id, { ...changes, openReceiptId: null });
        // A payment that never left replaces nothing.
        if (payment.state === "released")
          for (const { id } of this.#launch.replaces ?? []) ledger.update(id, { superseded: false });
        if (payment.delivery === "delivered") ledger.merchants.notePaid(payment);
        return { payment, recorded: true };
      });
    } catch (error) {
      if (!(error instanceof LedgerError)) throw error;
      receipt.notes = [...receipt.notes, "receipt_not_recorded"];
      return { payment: { ...launched, ...changes }, recorded: false };
    }
  }
}
