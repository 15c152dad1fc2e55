import type { Offer, PassedOver } from "../invoice/offer.ts";
import { type Address, networkOf } from "../money/catalog.ts";
import type { Authorization } from "../payment/payment.ts";
import { type Receipt, recordQuote } from "../payment/receipt.ts";
import type { NewPurchase } from "../payment/same-purchase.ts";
import { remainingBudgets } from "../policy/check-budgets.ts";
import { type Decision, decide } from "../policy/decide.ts";
import type { PolicyFacts, PricedOffer } from "../policy/facts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { checkBalance, priceOf } from "../rails/funds.ts";
import type { Funds } from "../rails/rail.ts";
import { railOf } from "../rails/rails.ts";
import { MAX_REPORTED_OFFERS } from "../system/limits.ts";
import { signerOn } from "../wallet/signer.ts";
import type { Rules } from "./call.ts";
import type { Purchase } from "./context.ts";
import { isFresh } from "./invoice.ts";
import type { Prepared } from "./prepare.ts";
import { covers } from "./terms.ts";

interface Judged {
  index: number;
  offer: PricedOffer;
  facts: PolicyFacts;
  decision: Decision;
  /** Who would pay. Unset while the wallet has no key for the network. */
  account?: Address;
  /** Set unless the offer is refused. */
  authorization?: Authorization;
  /** The wallet covers it only with today's draw from the reserve. */
  isShort?: boolean;
}

export interface Choice extends Judged {
  passedOver: PassedOver[];
  /** Networks to read before this choice stands. */
  unread: string[];
}

function refusalOf({ decision }: Judged): Refusal | undefined {
  return decision.verdict === "refuse" ? decision.refusal : undefined;
}

/** The policy's decision on one offer, and then whether the wallet can cover it. */
function judge(
  purchase: Purchase,
  { invoiced, signer: wallet, payeeChecks }: Prepared,
  rules: Rules,
  { approved, repeat }: NewPurchase,
  index: number,
  unpriced: Offer,
): Judged {
  const { ledger, chain, clock, time, draws } = purchase.services;
  const { token } = unpriced;
  const signer = signerOn(wallet, token.network);
  const last =
    "code" in signer || !rules.accepted.networks.has(token.network) ? null : chain.view(token.network, signer.address);
  const view =
    last && purchase.chainReads.get(token.network) === false ? { ...last, problem: "did not answer in time" } : last;
  const price = priceOf(unpriced, view, clock.now());
  const offer = { ...unpriced, priceMicroUsd: price ?? 0n };
  const facts = purchase.facts({ offer, target: invoiced.target }, rules, repeat, approved?.id);
  const decision = decide(rules.policies, facts);
  const judged = { index, offer, facts, decision, account: "code" in signer ? undefined : signer.address };
  if (decision.verdict === "refuse") return judged;

  const path = [...decision.path, "funds"];
  const refuse = (refusal: Refusal): Judged => ({ ...judged, decision: { verdict: "refuse", refusal, path } });
  if ("code" in signer) return refuse(signer);
  if (price === undefined)
    return refuse({
      code: "price_unavailable",
      message: `${token.symbol} is valued from its vault, which cannot be read now. Try again later.`,
    });
  const unreachable = payeeChecks?.get(index);
  if (unreachable) return refuse(unreachable);
  const payer = signer.address;
  // If the clock has been set since the invoice, what the merchant said is no longer about this clock.
  const merchantOffsetMs = isFresh(invoiced.at, facts.now) ? invoiced.merchantOffsetMs : undefined;
  const { correctionMs, refusal: clockIsWrong } = time.read(token.network, payer, merchantOffsetMs);
  if (clockIsWrong) return refuse(clockIsWrong);
  facts.correctionMs = correctionMs;
  const funds: Funds = {
    payer,
    now: facts.now + correctionMs,
    lifetimeSeconds: Math.min(offer.lifetimeSeconds, ...rules.policies.map((policy) => policy.maxAuthorizationSeconds)),
    view,
    held: (pool) => ledger.held(pool, token, payer),
    isUsed: (nonce) => ledger.payments.byNonce(token.network, token.address, payer, nonce) !== undefined,
  };
  const lack = checkBalance(offer, funds);
  const drawable = lack?.code === "insufficient_funds" ? draws?.drawable(token, payer) : undefined;
  if (lack && !drawable) return refuse(lack);
  if (lack && drawable && checkBalance(offer, funds, drawable.amountAtomic))
    return refuse({ ...lack, message: `${lack.message} ${drawable.why}`, retryAt: drawable.retryAt });
  const authorization = railOf(token.network).authorize(offer, funds);
  return "code" in authorization
    ? refuse(authorization)
    : { ...judged, authorization, isShort: lack !== undefined, decision: { ...decision, path } };
}

function readsFirst({ offer }: Judged): boolean {
  return railOf(offer.token.network).readsFirst(offer);
}

/** When every offer is refused, the one that came closest says why. If that is money, it says so for each token. */
function closest(ranked: Judged[]): Judged {
  const [best] = ranked.toSorted((a, b) => b.decision.path.length - a.decision.path.length) as [Judged];
  const refusal = refusalOf(best);
  if (refusal?.code !== "insufficient_funds") return best;
  const short = ranked.filter((other) => refusalOf(other)?.code === refusal.code);
  const shortfalls = new Set(short.map((other) => refusalOf(other)?.message));
  const accounts = new Set(
    short.map(({ offer, account }) => railOf(offer.token.network).showAddress(account as Address)),
  );
  const advice = `Ask the owner to fund ${[...accounts].join(" or ")}: with Add money in the Purser app, or as \`purser wallet show\` says.`;
  const message = [...[...shortfalls].slice(0, 10), advice].join(" ");
  return { ...best, decision: { ...best.decision, verdict: "refuse", refusal: { ...refusal, message } } };
}

/**
 * Picks among the offers that the policy allows and the wallet can cover: one that the owner approved, then the caller's token,
 * then one that its server is sure to read, then one that is charged only once it is served, then one that needs no draw,
 * then one that needs no reading of the chain, then the cheapest. It only reads, and never waits.
 */
export function choose(purchase: Purchase, prepared: Prepared, rules: Rules, earlier: NewPurchase): Choice {
  const { approved } = earlier;
  const { invoiced } = prepared;
  const merits = (judged: Judged): boolean[] => [
    approved !== null && covers(approved, judged.offer, invoiced.target),
    judged.offer.token.symbol.toLowerCase() === purchase.call.payWith?.toLowerCase(),
    !judged.offer.doubtful,
    judged.offer.paymentFlow !== "upfront",
    !judged.isShort,
    !readsFirst(judged),
  ];
  const compare = (a: Judged, b: Judged): number => {
    const [first, second] = [merits(a), merits(b)];
    const differing = first.findIndex((merit, place) => merit !== second[place]);
    return differing >= 0 ? (first[differing] ? -1 : 1) : Number(a.offer.priceMicroUsd - b.offer.priceMicroUsd);
  };
  const ranked = invoiced.invoice.offers
    .map(({ index, offer }) => judge(purchase, prepared, rules, earlier, index, offer))
    .sort(compare);
  const payable = ranked.find((judged) => !refusalOf(judged));
  const chosen = payable ?? closest(ranked);

  // The chain is read on the payment path only before a first use, after a jump of the clock, before a refusal for want
  // of funds or for the clock, and where the rail needs it.
  const needsReading = (judged: Judged): boolean => {
    const { network, address } = judged.offer.token;
    const { chain, time, ledger } = purchase.services;
    const isAllowed = judged.decision.path.at(-1) === "funds";
    // A budget day that is in the future may be why the policy refused, and the chain's time puts it right.
    const { account } = judged;
    if (!account || !(isAllowed || (rules.accepted.networks.has(network) && ledger.isAhead()))) return false;
    const view = chain.view(network, account);
    const { isUnread } = time.read(network, account);
    if (purchase.chainReads.has(network)) return view !== null && isUnread;
    if (isUnread || !isAllowed) return isUnread;
    return (
      !view ||
      (view.problem === null && !view.balances.has(address)) ||
      !payable ||
      (judged === payable && (readsFirst(judged) || judged.isShort === true))
    );
  };
  const others = ranked
    .filter((judged) => judged !== chosen && judged.index !== chosen.index)
    .map((judged): PassedOver => {
      const { symbol, network } = judged.offer.token;
      const { code, message } = refusalOf(judged) ?? {
        code: "not_chosen",
        message: `Another offer was preferred to ${symbol} on ${networkOf(network).name}.`,
      };
      return { index: judged.index, cause: code, detail: message };
    });
  return {
    ...chosen,
    passedOver: [...invoiced.invoice.passedOver, ...others].sort((a, b) => a.index - b.index),
    unread: [...new Set(ranked.filter(needsReading).map(({ offer }) => offer.token.network))],
  };
}

/** What a receipt says of a choice. */
export function aboutChoice({ offer, facts, decision, passedOver }: Choice, rules: Rules): Partial<Receipt> {
  const { day, host, total } = remainingBudgets(rules.policies, facts.spent);
  return {
    test: networkOf(offer.token.network).test,
    quote: recordQuote(offer),
    passedOver: passedOver.slice(0, MAX_REPORTED_OFFERS),
    verdictPath: decision.path,
    rule: decision.verdict === "refuse" ? null : decision.rule,
    budgets: { day: String(day), host: String(host), total: total === null ? null : String(total) },
  };
}
