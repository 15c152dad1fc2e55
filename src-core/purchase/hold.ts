import type { Jar } from "../carriers/cookies.ts";
import { UPFRONT_WARNING } from "../invoice/offer.ts";
import { sharesOf } from "../invoice/splits.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { MerchantHistory } from "../ledger/merchants.ts";
import { noteAudiences } from "../ledger/sign-ins.ts";
import { networkOf } from "../money/catalog.ts";
import { ownershipOf } from "../payment/buyer.ts";
import { newId } from "../payment/new-id.ts";
import type { Authorization, Order, Payment, ReservedPayment } from "../payment/payment.ts";
import { approvalExpiresAt } from "../payment/payment.ts";
import type { Happening } from "../payment/transition.ts";
import { decide } from "../policy/decide.ts";
import type { AskReason, PolicyFacts, Spent } from "../policy/facts.ts";
import { grantsLimit, leftOfGrants } from "../policy/grant.ts";
import type { Refusal } from "../policy/refusal.ts";
import { MAX_WAITING_APPROVALS } from "../system/limits.ts";
import { type Signer, signerOn } from "../wallet/signer.ts";
import { describePrice } from "./advice.ts";
import { countWaiting, TOO_MANY_APPROVALS, whyAsked } from "./ask.ts";
import type { Call, Result, Rules } from "./call.ts";
import { findTaken, type Taken } from "./challenge.ts";
import { aboutChoice, type Choice, choose } from "./choose.ts";
import type { Purchase } from "./context.ts";
import type { Short } from "./draw.ts";
import type { Payable } from "./invoice.ts";
import { lookUp } from "./match.ts";
import { type Prepared, type Preparing, prepare } from "./prepare.ts";
import { missedSignIn } from "./sign-in.ts";
import { covers } from "./terms.ts";

/** A payment whose price is held, with what signing it needs. */
export interface Held {
  kind: "held";
  /** Its current try owes the call's receipt. */
  payment: ReservedPayment;
  rules: Rules;
  signer: Signer;
  facts: PolicyFacts;
  jar: Jar;
  /** For a new payment, the commit of its reservation. */
  committed?: Promise<void>;
}

/** The ledger is no longer as the call found it, so the call starts again. */
const CHANGED = { kind: "changed" } as const;

const NO_ROOM: Refusal = {
  code: "content_store_full",
  rule: "content.maxGiB",
  message:
    "Answers that were paid for and never collected fill the room that the owner allows, or that the disk has, so nothing more is bought. Collect them by repeating their calls, or tell the owner.",
};

/** The caps that a grant takes the place of. */
const GRANTABLE = ["caps.perCallUsd", "caps.dailyUsd", "caps.perHostDailyUsd"];

function withAdvice(call: Call, refusal: Refusal, { policies }: Rules): Refusal {
  const mayAsk = call.caller === "model" && GRANTABLE.includes(refusal.rule ?? "") && grantsLimit(policies) > 0n;
  // A client in front of another server may not have Purser's own tools.
  const how = call.carrier ? "for a grant" : "with request_budget";
  return mayAsk
    ? { ...refusal, message: `${refusal.message} If the job needs more, you may ask them ${how}.` }
    : refusal;
}

/** The owner is not asked for a payment that the caps would refuse once those already put to them have been made. */
function checkWithAsked(
  ledger: Ledger,
  { facts }: Choice,
  { policies }: Rules,
  own: Payment | null,
): Refusal | undefined {
  const { test } = networkOf(facts.offer.token.network);
  const asked = ledger.payments
    .asked()
    .filter((payment) => payment.test === test && payment.id !== own?.id && facts.now < approvalExpiresAt(payment));
  if (asked.length === 0) return undefined;
  const decision = decide(policies, { ...facts, spent: spentWith(facts, asked) });
  if (decision.verdict !== "refuse") return undefined;
  const message = `${decision.refusal.message} That counts the payments that already wait for the owner.`;
  return { ...decision.refusal, message };
}

/** What would be spent once these payments had been made too. */
export function spentWith(
  { spent, site, agent }: Pick<PolicyFacts, "spent" | "site" | "agent">,
  payments: readonly Payment[],
): Spent {
  const sum = (counts: (payment: Payment) => boolean): bigint =>
    payments.filter(counts).reduce((all, { offer }) => all + offer.priceMicroUsd, 0n);
  return {
    day: spent.day + sum(() => true),
    total: spent.total + sum(() => true),
    host: spent.host + sum((payment) => payment.host === site.host),
    agent: spent.agent + sum((payment) => payment.agent === agent),
    inRun: (id) => spent.inRun(id) + sum(({ runIds }) => runIds?.includes(id) === true),
    inWindow: (span, scope) =>
      payments
        .filter(({ mandate }) => (scope.mandate ?? mandate) === mandate)
        .map(({ offer }) =>
          scope.payTo === undefined ? offer.priceMicroUsd : (sharesOf(offer).get(scope.payTo) ?? 0n),
        )
        .reduce((all, share) => all + share, spent.inWindow(span, scope)),
  };
}

function describeDryRun({ offer }: Choice, { signIn }: Payable, asks: AskReason[]): string {
  const price = describePrice(offer);
  const would = asks.length === 0 ? `pay ${price} at once` : `ask the owner for ${price}, because ${whyAsked(asks)}`;
  const caution = offer.paymentFlow === "upfront" ? ` ${UPFRONT_WARNING}` : "";
  const signsIn = signIn === "would" ? " It would sign in first, and pay nothing if that is enough." : "";
  return `The real call would ${would}.${caution}${signsIn}`;
}

/** Remembers a quoted price, and returns what is known of the merchant. */
function noteQuote({ services, receipt, call, request }: Purchase, { offer, facts }: Choice): MerchantHistory {
  const { ledger } = services;
  if (offer.priceMicroUsd > 0n)
    ledger.transaction(() =>
      ledger.merchants.noteQuote(call.agent, request.requestHash, offer.priceMicroUsd, facts.now),
    );
  return ledger.merchants.history(receipt, offer, call.agent);
}

function orderOf(
  { receipt, request, call }: Purchase,
  { offer }: Choice,
  { at, target, jar }: Payable,
  asks: AskReason[],
): Order {
  const { agent, host, mandate, reason, test, rule, guards } = receipt;
  const { method, url, requestHash, headersHash, otherHeadersHash, user, forAnyPayer } = request;
  return {
    agent,
    method,
    url,
    host,
    requestHash,
    headersHash,
    otherHeadersHash,
    user,
    ...ownershipOf(call),
    forAnyPayer: forAnyPayer && jar.isEmpty,
    cookiesOf: jar.isPersonal || call.inSession?.() ? call.connection : undefined,
    runIds: call.tightening.runs?.map(({ id }) => id),
    mandate,
    reason,
    test,
    offer,
    offeredAt: at,
    target,
    asks,
    rule: rule ?? "",
    guards,
  };
}

/**
 * Decides on the ledger as it is now and writes the decision down, with no wait in between, so that no other call can
 * spend the same budget or buy the same thing. If something has to be waited for, it writes nothing, and is called again afterwards.
 * A payment that needs the owner is written as waiting, which `match` then finds.
 */
export function hold(
  purchase: Purchase,
  prepared: Prepared,
): Held | Result | Preparing | Short | Taken | typeof CHANGED {
  const { ledger, content, clock, carrier } = purchase.services;
  const { call, receipt, request, intent } = purchase;
  const { invoiced } = prepared;
  const earlier = lookUp(purchase);
  if (earlier.kind !== "buy") return CHANGED;
  const rules = purchase.rules();
  if ("kind" in rules) return rules;

  const choice = choose(purchase, prepared, rules, earlier);
  const { offer, facts, decision } = choice;
  if (choice.unread.length === 0) purchase.describe(aboutChoice(choice, rules));
  const preparing = prepare(purchase, prepared, choice, rules);
  if (preparing) return preparing;
  const history = call.mode === "pay" ? null : noteQuote(purchase, choice);
  const refuse = (refusal: Refusal): Result => purchase.refuse(withAdvice(call, refusal, rules), { history });
  if (decision.verdict === "refuse") return findTaken(choice, decision.refusal, invoiced) ?? refuse(decision.refusal);
  const missed = call.mode === "pay" && missedSignIn(invoiced.signIn);
  if (missed) return refuse(missed);
  if (!content.hasRoom()) return refuse(NO_ROOM);

  // Whoever saw the amount has answered any question about the amount, but not one about paying twice.
  const reasons = decision.verdict === "ask" ? decision.reasons : [];
  const { approved } = earlier;
  const isAnswered = (reason: AskReason): boolean =>
    reason === "threshold" || reason === "above_quote" || approved?.asks.includes(reason) === true;
  const approval = approved && covers(approved, offer, invoiced.target) && reasons.every(isAnswered) ? approved : null;
  const asks = approval ? [] : reasons;
  if (asks.length > 0 && countWaiting(ledger, clock.now()) >= MAX_WAITING_APPROVALS) return refuse(TOO_MANY_APPROVALS);
  const unpayable = asks.length > 0 && checkWithAsked(ledger, choice, rules, approved);
  if (unpayable) return refuse(unpayable);
  if (call.mode !== "pay")
    return purchase.end("dry_run", describeDryRun(choice, invoiced, asks), {
      decision: asks.length === 0 ? "would_pay" : "would_ask",
      grantLeftMicroUsd: asks.length === 0 && decision.grantId ? leftOfGrants(facts) : undefined,
      history,
    });

  const order = {
    ...orderOf(purchase, choice, invoiced, asks),
    ...(approval && { asks: approval.asks, rule: approval.rule }),
    grantId: asks.length > 0 ? undefined : decision.grantId,
  };
  // A call with no id of its own leaves a payment the one that it has, unless the id would then open another person's answer.
  const inherited = approved && approved.cookiesOf === order.cookiesOf ? approved.intentIds : [];
  const intentIds = intent === undefined ? inherited : [intent];
  // A call's first payment shares its id with its receipt.
  const id = approval?.id ?? (ledger.payments.get(receipt.id) ? newId() : receipt.id);
  const write = (happening: Happening): Payment => {
    if (approved && !approval) ledger.apply(approved.id, { type: "expired" });
    carrier.jars.keepFor(id, invoiced.jar);
    if (request.body) content.keepRequest(id, request.body);
    return ledger.apply(id, happening);
  };
  if (asks.length > 0) {
    purchase.takeUp(ledger.transaction(() => write({ type: "asked", order, intentIds })));
    return CHANGED;
  }

  if (choice.isShort) return { kind: "short", token: offer.token, payer: choice.account as string };

  purchase.describe({ grantId: order.grantId });
  if (call.payWith && call.payWith.toLowerCase() !== offer.token.symbol.toLowerCase())
    purchase.note("pay_with_not_available");
  if (receipt.rule?.startsWith("approval.preApproved"))
    purchase.note(`preapproved:${receipt.rule.endsWith("Hosts") ? "host" : "cap"}`);
  // On disk before the signature leaves, so a crash can over-count but never forget.
  const { result: payment, committed } = ledger.sharedTransaction(() => {
    const reservation = {
      ...(choice.authorization as Authorization),
      at: facts.now,
      day: ledger.today(),
      receiptId: receipt.id,
    };
    ledger.settings.set("lastDay", reservation.day);
    noteAudiences(ledger, order.host, invoiced.invoice);
    for (const replaced of earlier.replaces) ledger.apply(replaced.id, { type: "superseded", by: id });
    return write({ type: "reserved", order, intentIds, reservation }) as ReservedPayment;
  });
  const signer = signerOn(prepared.signer, offer.token.network) as Signer;
  return { kind: "held", payment, rules, signer, facts, jar: invoiced.jar, committed };
}
