import type { SignedIn, SignInAnswer } from "../carriers/carrier.ts";
import { paymentMeta } from "../invoice/mcp-dialects.ts";
import { paymentHeader } from "../invoice/payment-header.ts";
import { type SignInMessage, type SignInOffer, type SignInWay, signInHeader } from "../invoice/sign-in.ts";
import type { ZeroInvoice, ZeroTerms } from "../invoice/zero-invoice.ts";
import { LedgerError } from "../ledger/errors.ts";
import { recordSignIn } from "../ledger/sign-ins.ts";
import type { Address } from "../money/catalog.ts";
import { newId } from "../payment/new-id.ts";
import type { Payment, Target } from "../payment/payment.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { ZeroRail } from "../rails/rail.ts";
import { railOf } from "../rails/rails.ts";
import { messageOf } from "../system/errors.ts";
import { DEFAULT_LIFETIME_SECONDS, MAX_SIGN_INS_PER_DAY } from "../system/limits.ts";
import { signFor } from "../wallet/gate.ts";
import type { SignAny } from "../wallet/signer.ts";
import { asRefusal, type Purchase, type Services } from "./context.ts";
import { customerAt, decideSignIn } from "./sign-in-rules.ts";

/** What became of a merchant's offer to sign in. A dry run or a quote signs nothing, and only learns that it `would`. */
export type SignInOutcome = "signed" | "would" | Refusal;

const TOO_MANY: Refusal = {
  code: "too_many_calls",
  message: `This agent has signed in ${MAX_SIGN_INS_PER_DAY} times today, which is the limit. It resets at 00:00 UTC.`,
};

/** What the gate is to allow, and the work of signing it. */
interface Unsigned {
  message: SignInMessage | ZeroTerms;
  signWith(sign: SignAny): Promise<SignedIn>;
}

function prepareZero(services: Services, zero: ZeroInvoice, payer: Address): Unsigned | Refusal {
  const { ledger, clock, time } = services;
  const { network, wire, offer } = zero;
  const rules = services.rules();
  if ("code" in rules) return rules;
  const lifetimes = rules.policies.map((policy) => policy.maxAuthorizationSeconds);
  const prepared = (railOf(network).zero as ZeroRail).prepare(zero, {
    payer,
    now: rules.accepted.networks.has(network) ? time.now(network, payer) : clock.now(),
    lifetimeSeconds: Math.min(offer?.lifetimeSeconds ?? DEFAULT_LIFETIME_SECONDS, ...lifetimes),
    view: null,
    held: () => 0n,
    // With a payment's nonce, a transfer of nothing would void that payment.
    isUsed: (nonce) => !!offer && ledger.payments.byNonce(network, offer.token.address, payer, nonce) !== undefined,
  });
  if ("code" in prepared) return prepared;
  return {
    message: prepared.terms,
    async signWith(sign) {
      const [to, credential, id] = [{ wire, token: { network } }, await prepared.credential(sign), newId()];
      const meta = wire.inMessage && paymentMeta(to, wire.inMessage, credential, id);
      return { headers: paymentHeader(to, credential, id), meta };
    },
  };
}

function prepareSignIn(services: Services, way: SignInWay, account: Address): Unsigned | Refusal {
  if (!("message" in way)) return prepareZero(services, way, account);
  const { message, network } = way;
  return {
    message,
    signWith: async (sign) => ({
      headers: signInHeader({ ...message, ...(await railOf(network).signIn(message, network, account, sign)) }),
    }),
  };
}

/**
 * The one place where a sign-in is signed. Its record is on disk before the signature leaves. Where the rules say no, the
 * request goes on without one. A failure ends it instead, since paying now could buy what the wallet already owns.
 */
export async function signIn(
  purchase: Purchase,
  offer: SignInOffer,
  target: Target,
  note: (outcome: SignInOutcome) => void,
  paying?: Payment,
): Promise<SignInAnswer> {
  const { ledger, clock, wallet } = purchase.services;
  const signer = wallet.ready() ?? (await wallet.unlock());
  if ("code" in signer) return void note(signer);
  const decided = decideSignIn(purchase, offer, target, signer, paying);
  if ("code" in decided) return void note(decided);
  const { way, account } = decided;
  const unsigned = prepareSignIn(purchase.services, way, account.address);
  if ("code" in unsigned) return void note(unsigned);
  if (purchase.call.mode !== "pay") return void note("would");

  const [{ network }, { message }] = [way, unsigned];
  const { agent, origin } = customerAt(purchase, target);
  try {
    const record = {
      ts: clock.now(),
      agent,
      origin,
      network,
      address: account.address,
      receiptId: purchase.receipt.id,
    };
    const seq = recordSignIn(ledger, { kind: "sign_in", ...record });
    if (seq === undefined) return TOO_MANY;
    const sign = signFor({ kind: "sign-in", seq, message }, account, { ledger, clock });
    const signed = await unsigned.signWith(sign);
    await ledger.durable();
    // The owner may have paused meanwhile.
    const still = decideSignIn(purchase, offer, target, signer, paying);
    if ("code" in still) return still;
    note("signed");
    return signed;
  } catch (error) {
    if (error instanceof LedgerError) return asRefusal(error);
    const cause = messageOf(error).split("\n")[0];
    return { code: "signing_failed", message: `The wallet could not sign in (${cause}). Try again.` };
  }
}

/** What stops a sign-in only for now. It stops a payment too, but may have passed by the time that one is decided. */
const PASSING: readonly Refusal["code"][] = ["paused", "wallet_locked", "wallet_missing", "fleet_unavailable"];

/** Set if this call must not pay, because the same call again may sign in and get for nothing what the wallet already owns. */
export function missedSignIn(outcome: SignInOutcome | undefined): Refusal | undefined {
  if (typeof outcome !== "object" || !PASSING.includes(outcome.code)) return undefined;
  return { ...outcome, message: `The wallet could not sign in first, so nothing was paid. ${outcome.message}` };
}

/** The word for a receipt. */
export function noteOf(outcome: SignInOutcome): string {
  if (typeof outcome !== "string") return `not_signed_in:${outcome.code}`;
  return outcome === "signed" ? "signed_in" : "would_sign_in";
}
