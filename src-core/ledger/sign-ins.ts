import { hash } from "node:crypto";
import type { Invoice } from "../invoice/offer.ts";
import type { ZeroInvoice } from "../invoice/zero-invoice.ts";
import { isHeld, type Payment } from "../payment/payment.ts";
import { MAX_SIGN_INS_PER_DAY } from "../system/limits.ts";
import type { Ledger } from "./ledger.ts";
import type { SignInRecord } from "./record.ts";
import { readRecords } from "./records.ts";

/** Who may sign in where, and the record of each time that they do. */

/** One agent with one set of credentials, at one origin. */
export interface Customer {
  agent: string;
  credentialsHash: string;
  origin: string;
}

function keyOf({ agent, credentialsHash, origin }: Customer): `paid ${string}` {
  return `paid ${hash("sha256", `${credentialsHash} ${origin} ${agent}`, "base64url").slice(0, 22)}`;
}

/** A payment that the merchant refused costs nothing, so it earns nothing. Nor does one that has lapsed. */
function counts(payment: Payment): boolean {
  return payment.state === "settled" || (isHeld(payment) && (payment.answer !== null || !!payment.claim?.success));
}

/** The payment by which a customer has paid the origin. It is looked at afresh, so a lapse or a reorganisation undoes it. */
export function paymentBy(ledger: Ledger, customer: Customer): Payment | undefined {
  const id = ledger.settings.get(keyOf(customer));
  const payment = id === undefined ? undefined : ledger.payments.get(id);
  return payment && counts(payment) ? payment : undefined;
}

/** Remembers a payment that was sent, unless the one that is remembered already is better. */
export function notePayment(ledger: Ledger, customer: Customer, payment: Payment): void {
  const known = paymentBy(ledger, customer);
  const isSameWallet = known?.reservation?.payer === payment.reservation?.payer;
  // Real money earns more than test money, whichever is surer.
  const isBetter = known && known.test !== payment.test ? known.test : known?.state !== "settled";
  if (!isSameWallet || (isBetter && counts(payment))) ledger.settings.set(keyOf(customer), payment.id);
}

type Audience = ZeroInvoice["audience"];

function audienceKey(audience: Audience, host: string): `paid ${string}` {
  const [kind, name] = "payTo" in audience ? ["payee", audience.payTo] : ["realm", audience.realm];
  return `paid ${kind} ${hash("sha256", name, "hex").slice(0, 32)} ${host}`;
}

/**
 * Remembers the payees and MPP realms of an invoice that is being paid. Those of the offers that were not taken count, since
 * the merchant knows the wallet by any of them. So do those of a payment whose answer never comes, which may still buy something.
 */
export function noteAudiences({ settings }: Ledger, host: string, { offers }: Invoice): void {
  const audiences = offers.flatMap(({ offer: { payTo, wire } }): Audience[] =>
    wire.format === "mpp" ? [{ payTo }, { realm: wire.challenge.realm ?? "" }] : [{ payTo }],
  );
  for (const key of new Set(audiences.map((audience) => audienceKey(audience, host))))
    if (settings.get(key) === undefined) settings.set(key, "yes");
}

/** The hosts that have sold something under this payee, or in this realm, which is usually a host's name. */
export function hostsKnownAs({ sql, tallies }: Ledger, audience: Audience): string[] {
  const keys = sql.column<string>("SELECT key FROM settings WHERE key GLOB ?", audienceKey(audience, "*"));
  const noted = keys.map((key) => key.split(" ").at(-1) as string);
  // The tallies also know of purchases by earlier versions, which noted none.
  if ("payTo" in audience) return [...noted, ...tallies.hostsPaidAt(audience.payTo)];
  return tallies.ever("delivered", audience.realm) > 0 ? [...noted, audience.realm] : noted;
}

/** Gives the record's place in the ledger. Undefined, with nothing written, once the agent has had the day's sign-ins. */
export function recordSignIn(ledger: Ledger, record: SignInRecord): number | undefined {
  const [key, today] = [`sign-ins ${record.agent}` as const, ledger.today()];
  const [day, count] = ledger.settings.get(key)?.split(" ") ?? [];
  const before = day === today ? Number(count) : 0;
  if (before >= MAX_SIGN_INS_PER_DAY) return undefined;
  return ledger.transaction(() => {
    ledger.settings.set(key, `${today} ${before + 1}`);
    ledger.append(record);
    return ledger.records.newest().seq;
  });
}

export function signInAt({ sql }: Ledger, seq: number): SignInRecord | undefined {
  return readRecords<SignInRecord>(sql, "records WHERE seq = ? AND tag = 'sign_in'", seq)[0];
}
