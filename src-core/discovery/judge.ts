import type { ServiceView } from "../ipc/services.ts";
import type { Token } from "../money/catalog.ts";
import { formatUsd, toUsd } from "../money/usd.ts";
import { isPrivateName } from "../net/address.ts";
import { ASK_REASONS, type Decision, decide } from "../policy/decide.ts";
import type { CallFacts, PolicyFacts } from "../policy/facts.ts";
import { matchesHost } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Call, PurchaseDeps, Rules } from "../purchase/call.ts";
import { callFacts, offerFacts } from "../purchase/facts.ts";
import { priceOf } from "../rails/funds.ts";
import type { ListedOffer, Listing } from "./listing.ts";

type Ruling = Pick<ServiceView, "decision" | "denyCode" | "why">;

export type Verdict = Ruling & Pick<ServiceView, "priceUsd" | "priceIs" | "maxFeeUsd" | "network">;

export interface JudgeDeps extends Pick<PurchaseDeps, "ledger" | "clock" | "wallet" | "chain"> {
  rules: Rules | Refusal;
  /** Where the asker may pay. */
  networks: readonly string[];
}

/** One way in which a listing might be paid. */
interface WayToPay extends Pick<ListedOffer, "scheme" | "payTo"> {
  token: Token;
  price: bigint | undefined;
  /** The part of the price that is the network's fee. */
  fee?: bigint;
  /** A fee that is not in the price, since the merchant may pay it. */
  possibleFee?: bigint;
  /** False where the listing does not show which token it means, and this one stands in for it. */
  isListed: boolean;
}

type Judged = { terms: WayToPay; decision: Decision };

function termsOf({ chain, wallet, clock, networks }: JudgeDeps, listing: Listing, { tokens }: Rules): WayToPay[] {
  const listed = listing.offers.flatMap((offer): WayToPay[] => {
    const { scheme, network, asset, payTo, amountAtomic, maxFeeAtomic, possibleFeeAtomic, isGuess } = offer;
    const token = tokens.find((known) => known.network === network && known.address === asset);
    if (!token) return [];
    const view =
      token.vault && wallet.address && networks.includes(network) ? chain.view(network, wallet.address) : null;
    const worth = (amount?: string | null, fee = "0"): bigint | undefined =>
      amount == null
        ? undefined
        : priceOf({ token, amountAtomic: BigInt(amount), maxFeeAtomic: BigInt(fee) }, view, clock.now());
    const [price, fee, possibleFee] = [
      worth(amountAtomic, maxFeeAtomic),
      worth(maxFeeAtomic),
      worth(possibleFeeAtomic),
    ];
    return [{ scheme, payTo, token, price, fee, possibleFee, isListed: !isGuess }];
  });
  if (listed.length > 0) return listed;
  const price = listing.dollars && BigInt(listing.dollars.microUsd);
  const standIns = networks.flatMap((network) => tokens.find((token) => token.network === network) ?? []);
  return (standIns.length > 0 ? standIns : tokens.slice(0, 1)).map((token) => ({
    scheme: "exact",
    payTo: null,
    token,
    price,
    isListed: false,
  }));
}

function offerOf({ scheme, token, payTo, price = 0n }: WayToPay): PolicyFacts["offer"] {
  const unread = { transfer: "", amountAtomic: 0n, lifetimeSeconds: 0, expiresAt: null, detail: {}, description: null };
  return { ...unread, scheme, token, payTo: payTo ?? "", priceMicroUsd: price };
}

function denied({ code, message }: Refusal): Ruling {
  return { decision: "would_deny", denyCode: code, why: message };
}

/** The transport makes this check, so `decide` does not. A name that resolves to a private address shows only in a quote. */
function checkAddress({ policies }: Rules, { site }: CallFacts): Refusal | undefined {
  if (!isPrivateName(site.host) || policies.every((policy) => matchesHost(policy.allowPrivateTargets, site)))
    return undefined;
  return { code: "private_target_blocked", message: "It is at a private address, which the policy does not allow." };
}

/** A refusal holds whatever the listing leaves out, unless it is about that very thing. A yes needs the price and the network. */
function verdictOf(terms: WayToPay, decision: Decision, { dollars }: Listing): Ruling {
  const unknown = (why: string): Ruling => ({ decision: "unknown", why });
  if (decision.verdict === "refuse") {
    const { code } = decision.refusal;
    if (code === "mandate_payee_mismatch" && terms.payTo === null)
      return unknown("The mandate names a payee, and the listing does not.");
    const mayCostLess =
      dollars?.priceIs === "maximum" && /cap_exceeded|amount_exceeded|budget_exhausted|mode_deny/.test(code);
    return mayCostLess ? unknown("The policy would refuse its highest price.") : denied(decision.refusal);
  }
  if (terms.price === undefined) return unknown("The listing gives no price that Purser can read.");
  const verb = decision.verdict === "ask" ? "ask the owner about" : "pay";
  if (!terms.isListed) return unknown(`The policy would ${verb} this price, but the listing names no network.`);
  if (decision.verdict === "pay") return { decision: "would_pay" };
  return {
    decision: "would_ask",
    why: `The owner would be asked, because ${ASK_REASONS[decision.reasons[0] ?? "threshold"]}.`,
  };
}

/** Only the live invoice says who pays a possible fee, so a verdict stands only if it is the same either way. */
function withPossibleFee(
  verdict: Ruling,
  { terms, decision }: Judged,
  decideOn: (terms: WayToPay) => Decision,
): Ruling {
  const { price, possibleFee } = terms;
  if (price === undefined || !possibleFee || verdict.decision === "would_deny") return verdict;
  const added = `Unless the merchant pays the network's fee, up to ${formatUsd(possibleFee)} is added.`;
  const dearer = decideOn({ ...terms, price: price + possibleFee }).verdict;
  if (dearer === decision.verdict) return { ...verdict, why: verdict.why ? `${verdict.why} ${added}` : added };
  return {
    decision: "unknown",
    why: `${added} The policy would then ${dearer === "refuse" ? "refuse" : "ask the owner"}.`,
  };
}

/** What `decide` says of a listing's terms. It only reads: no request is sent, and no quote or receipt is recorded. */
export function judge(deps: JudgeDeps, listing: Listing, caller: Pick<Call, "agent" | "tightening">): Verdict {
  const { rules, ledger } = deps;
  if ("code" in rules) {
    const microUsd = listing.offers[0]?.microUsd ?? listing.dollars?.microUsd;
    return { priceUsd: microUsd === undefined ? null : toUsd(BigInt(microUsd)), ...denied(rules) };
  }
  if (listing.unpayable)
    return { priceUsd: null, ...denied({ code: "unsupported_terms", message: listing.unpayable }) };
  const known = callFacts(deps, caller, listing, rules);
  const decideOn = (terms: WayToPay): Decision => decide(rules.policies, offerFacts(ledger, known, offerOf(terms)));
  const judged = termsOf(deps, listing, rules).map((terms) => ({ terms, decision: decideOn(terms) }));
  // As in a purchase: the cheapest offer that is allowed, or else the one that came closest.
  const reach = ({ decision }: Judged): number => (decision.verdict === "refuse" ? decision.path.length : 1000);
  const cost = ({ terms }: Judged): number => Number(terms.price ?? Number.MAX_VALUE);
  const [{ terms, decision }] = judged.sort((a, b) => reach(b) - reach(a) || cost(a) - cost(b)) as [Judged];
  const { scheme, price, fee, possibleFee } = terms;
  const isFloor = price !== undefined && possibleFee !== undefined;
  const priceIs = scheme === "upto" || fee ? "maximum" : isFloor ? "minimum" : listing.dollars?.priceIs;
  const barred = checkAddress(rules, known);
  return {
    priceUsd: price === undefined ? null : toUsd(price),
    ...(priceIs && { priceIs }),
    ...(fee !== undefined && { maxFeeUsd: toUsd(fee) }),
    ...(terms.isListed && { network: terms.token.network }),
    ...(barred ? denied(barred) : withPossibleFee(verdictOf(terms, decision, listing), { terms, decision }, decideOn)),
  };
}
