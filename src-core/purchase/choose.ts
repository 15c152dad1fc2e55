import type { Invoice, Offer, PassedOver } from "../invoice/offer.ts";
import { networkOf } from "../money/catalog.ts";
import { type Decision, decide } from "../policy/decide.ts";
import type { Facts, PricedOffer } from "../policy/facts.ts";
import type { DenyCode, Refusal } from "../policy/refusal.ts";
import type { ChainView } from "../rails/observer.ts";
import type { Signer } from "../wallet/signer.ts";
import type { PurchaseDeps, Rules } from "./deps.ts";
import { checkFunds, fundingAdvice, priceOf } from "./funds.ts";

export interface Question {
  invoice: Invoice;
  rules: Rules;
  signer: Signer | Refusal;
  payWith: string | undefined;
  /** Whether the owner has approved this offer. One that they have comes first. */
  isApproved(offer: Offer): boolean;
  factsFor(offer: PricedOffer): Facts;
  /** Networks that were read for this call, and whether in time. */
  refreshed: ReadonlyMap<string, boolean>;
}

interface Judged {
  index: number;
  offer: PricedOffer;
  facts: Facts;
  decision: Decision;
  permitNonce: string | null;
}

export interface Choice extends Judged {
  passedOver: PassedOver[];
  /** Networks to read before this choice stands. */
  unread: string[];
}

/** Refusals that rest on what was last read from the chain. */
const FROM_THE_CHAIN: readonly DenyCode[] = [
  "insufficient_funds",
  "permit_busy",
  "permit2_allowance_required",
  "price_unavailable",
  "token_domain_mismatch",
];

function refusalOf({ decision }: Judged): Refusal | undefined {
  return decision.verdict === "refuse" ? decision.refusal : undefined;
}

function judge({ ledger, chain, clock }: PurchaseDeps, question: Question, index: number, unpriced: Offer): Judged {
  const { rules, signer, refreshed } = question;
  const { token } = unpriced;
  const enabled = rules.accepted.networks.has(token.network);
  const last = "code" in signer || !enabled ? null : chain.view(token.network, signer.address);
  const view: ChainView | null =
    last && refreshed.get(token.network) === false ? { ...last, problem: "did not answer in time" } : last;
  const price = priceOf(unpriced, view, clock.now());
  const offer = { ...unpriced, priceMicroUsd: price ?? 0n };
  const facts = question.factsFor(offer);
  const decision = decide(rules.policies, facts);
  const judged = { index, offer, facts, decision, permitNonce: null };
  if (decision.verdict === "refuse") return judged;

  const path = [...decision.path, "funds"];
  const refuse = (refusal: Refusal): Judged => ({ ...judged, decision: { verdict: "refuse", refusal, path } });
  if ("code" in signer) return refuse(signer);
  if (price === undefined)
    return refuse({
      code: "price_unavailable",
      message: `${token.symbol} is valued from its vault, which cannot be read now. Try again later.`,
    });
  if (offer.nonce && ledger.payments.byNonce(token.network, token.address, signer.address, offer.nonce)) {
    return refuse({
      code: "nonce_reused",
      message: "The merchant sent a challenge that was already paid. Try again for a new one.",
    });
  }
  const funding = checkFunds(offer, view, ledger.tallies.tokenHolds(token, signer.address));
  return "code" in funding ? refuse(funding) : { ...judged, ...funding, decision: { ...decision, path } };
}

function compare(question: Question, a: Judged, b: Judged): number {
  const wanted = question.payWith?.toLowerCase();
  const merits = ({ offer }: Judged): boolean[] => [
    question.isApproved(offer),
    offer.token.symbol.toLowerCase() === wanted,
    offer.transfer === "eip3009",
  ];
  const [first, second] = [merits(a), merits(b)];
  const differing = first.findIndex((merit, place) => merit !== second[place]);
  return differing >= 0 ? (first[differing] ? -1 : 1) : Number(a.offer.priceMicroUsd - b.offer.priceMicroUsd);
}

/** When every offer is refused, the one that came closest says why. If that is money, it says so for each token. */
function closest(ranked: Judged[], signer: Question["signer"]): Judged {
  const [best] = ranked.toSorted((a, b) => b.decision.path.length - a.decision.path.length) as [Judged];
  const refusal = refusalOf(best);
  if (refusal?.code !== "insufficient_funds" || "code" in signer) return best;
  const shortfalls = new Set(
    ranked.map(refusalOf).flatMap((other) => (other?.code === refusal.code ? other.message : [])),
  );
  const message = [...[...shortfalls].slice(0, 10), fundingAdvice(signer.address)].join(" ");
  return { ...best, decision: { ...best.decision, verdict: "refuse", refusal: { ...refusal, message } } };
}

/**
 * Picks among the offers that the policy allows and the wallet can cover: the caller's token, then EIP-3009, then the cheapest.
 * It only reads, and never waits, so the caller can reserve on its answer before anything changes.
 */
export function choose(deps: PurchaseDeps, question: Question): Choice {
  const { invoice, signer, refreshed } = question;
  const ranked = invoice.offers
    .map(({ index, offer }) => judge(deps, question, index, offer))
    .sort((a, b) => compare(question, a, b));
  const payable = ranked.find((judged) => !refusalOf(judged));
  const chosen = payable ?? closest(ranked, signer);

  // The chain is read on the payment path only before a first use, before a refusal, and for Permit2's allowance and nonce.
  const needsReading = (judged: Judged): boolean => {
    const code = refusalOf(judged)?.code;
    if ("code" in signer || (code && !FROM_THE_CHAIN.includes(code))) return false;
    const { network, address } = judged.offer.token;
    const view = deps.chain.view(network, signer.address);
    return (
      !view ||
      (view.problem === null && !view.holdings.has(address)) ||
      !payable ||
      (judged === payable && judged.offer.transfer === "permit2")
    );
  };
  const unread = new Set(ranked.filter(needsReading).map(({ offer }) => offer.token.network));

  const others = ranked
    .filter((judged) => judged !== payable)
    .map((judged): PassedOver => {
      const { code, message } = refusalOf(judged) ?? {
        code: "not_chosen",
        message: `Another offer was preferred to ${judged.offer.token.symbol} on ${networkOf(judged.offer.token.network).name}.`,
      };
      return { index: judged.index, cause: code, detail: message };
    });
  const passedOver = [...invoice.passedOver, ...others.filter(({ index }) => index !== chosen.index)].sort(
    (a, b) => a.index - b.index,
  );
  return { ...chosen, passedOver, unread: [...unread].filter((network) => !refreshed.has(network)) };
}
