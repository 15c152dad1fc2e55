import { isFlaw } from "../invoice/offer.ts";
import type { SignInOffer, SignInWay } from "../invoice/sign-in.ts";
import type { ZeroInvoice } from "../invoice/zero-invoice.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { type Customer, hostsKnownAs, paymentBy } from "../ledger/sign-ins.ts";
import { findNetwork } from "../money/catalog.ts";
import type { Payment, Target } from "../payment/payment.ts";
import { checkSignIn, namesHost, signInForOthers } from "../policy/check-sign-in.ts";
import type { Site } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { findRail } from "../rails/rails.ts";
import { type Signer, signerOn } from "../wallet/signer.ts";
import type { Purchase } from "./context.ts";
import { callFacts } from "./facts.ts";

export function customerAt({ call, request }: Purchase, { url }: Target): Customer {
  return { agent: call.agent, credentialsHash: request.credentialsHash, origin: new URL(url).origin };
}

function unsupported(why: string): Refusal {
  return { code: "unsupported_terms", message: `Purser does not sign in here. ${why} Use another source.` };
}

/**
 * A site could pass on another merchant's zero invoice, and use the signature to open what the wallet bought there. So
 * its payee or realm must be this host's alone. `isWelcome` is set if the policy lets the wallet sign in here unpaid.
 */
function isOwn(ledger: Ledger, { audience }: ZeroInvoice, { host, port }: Site, isWelcome: boolean): boolean {
  if ("realm" in audience && [host, `${host}:${port}`].includes(audience.realm)) return true;
  const hosts = hostsKnownAs(ledger, audience);
  return hosts.every((one) => one === host) && (hosts.length > 0 || isWelcome);
}

/** How to sign in, and with which account, if the rules allow it now. `paying` is the payment that this request follows from. */
export function decideSignIn(
  purchase: Purchase,
  offer: SignInOffer,
  target: Target,
  signer: Signer,
  paying: Payment | undefined,
): { way: SignInWay; account: Signer } | Refusal {
  const { ledger, fleet } = purchase.services;
  const rules = purchase.services.rules();
  if ("code" in rules) return rules;
  const ways = offer.ways.filter((way): way is SignInWay => !isFlaw(way));
  const flawed = offer.ways.find(isFlaw);
  if (flawed && ways.length === 0) return unsupported(flawed.detail);
  const customer = customerAt(purchase, target);
  const paid =
    paying && customerAt(purchase, paying.target).origin === customer.origin ? paying : paymentBy(ledger, customer);
  // An address is one account on every chain of its family, so test money must not open what real money bought.
  const takesRealMoney = ways.some(({ network }) => findRail(network) && !findNetwork(network)?.test);
  const accountOn = (id: string): Signer | undefined => [signerOn(signer, id)].find((one) => "address" in one);
  const isPayerOn = (id: string): boolean => paid !== undefined && paid.reservation?.payer === accountOn(id)?.address;
  const hasEarned = paid && isPayerOn(paid.offer.token.network) && !(paid.test && takesRealMoney);
  const paidTo = hasEarned ? paid.offer.payTo : null;
  const facts = callFacts(purchase.services, purchase.call, target, rules);
  const refusal = checkSignIn(rules.policies, facts, paidTo) ?? fleet?.problem;
  if (refusal) return refusal;

  // No money moves, so the network only names the account, and need not be one that the policy pays on.
  const offered = ways.filter(
    ({ network: id }) => findRail(id) && accountOn(id) && (!purchase.call.tightening.testOnly || findNetwork(id)?.test),
  );
  // The merchant knows the account that paid. The wallet's other one is shown only where the policy names the host.
  const known = offered.filter(({ network }) => isPayerOn(network));
  const isWelcome = !checkSignIn(rules.policies, facts, null);
  const shown = hasEarned && (known.length > 0 || !isWelcome) ? known : offered;
  if (shown.length === 0) return unsupported("The merchant takes no network that this client can sign in on.");
  const signable = shown.filter((way) => !("message" in way) || accountOn(way.network)?.signsText);
  if (signable.length === 0) return unsupported("The wallet's signer has no signMessage.");
  const usable = signable.filter(
    (way) => "message" in way || namesHost(rules.policies, facts.site) || isOwn(ledger, way, facts.site, isWelcome),
  );
  const way = usable.find(({ network }) => rules.accepted.networks.has(network)) ?? usable[0];
  return way ? { way, account: accountOn(way.network) as Signer } : signInForOthers(facts.site);
}
