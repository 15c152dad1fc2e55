import type { AnswerHead } from "../content/body.ts";
import type { HeaderMap } from "../invoice/decode.ts";
import type { Flaw, Invoice, JsonObject, Offer } from "../invoice/offer.ts";
import type { Credential } from "../invoice/payment-header.ts";
import type { Claim } from "../invoice/read-claim.ts";
import type { SignInOffer } from "../invoice/sign-in.ts";
import type { Token } from "../money/catalog.ts";
import type { Fault, Target } from "../payment/payment.ts";
import type { PaidRequest } from "../payment/request.ts";
import type { Site } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Policy } from "../policy/schema.ts";
import type { Jar, Jars } from "./cookies.ts";

/** A request as a caller gives it. */
export interface RequestInput {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** The person that it is for: a part of the request that is never sent. */
  user?: string;
}

/** A signed payment, and where it goes. */
export interface Presented {
  paymentId: string;
  offer: Offer;
  credential: Credential;
  target: Target;
  /** Where an earlier try was told to find its answer. */
  resultAt: Target | undefined;
}

/** What to send a request again with. `meta` is set where the proof goes inside an MCP message. */
export interface SignedIn {
  headers: HeaderMap;
  meta?: JsonObject;
}

/** A sign-in, a reason to end the request, or nothing to go on without signing in. */
export type SignInAnswer = SignedIn | Refusal | undefined;

export interface SendOptions {
  policies: readonly Policy[];
  tokens: readonly Token[];
  jar: Jar;
  /** Asked wherever a merchant offers to let the wallet sign in. `refusesPayment` is set if that was its answer to the payment itself. */
  signIn(offer: SignInOffer, target: Target, refusesPayment: boolean): Promise<SignInAnswer>;
  /** Ends the request, and the reading of its body. */
  signal?: AbortSignal;
  /** A further check on each site, before it is contacted. */
  admit?(site: Site): Refusal | undefined;
}

export interface Invoiced {
  kind: "invoice";
  target: Target;
  redirects: number;
  invoice: Invoice | Flaw;
  at: number;
  /** How far ahead of this machine's clock the merchant said that its own was. */
  merchantOffsetMs?: number;
  /** It offers no way to pay, only a sign-in. */
  onlySignIn?: boolean;
  /** The response itself, if no invoice could be read from it. The body is null if it was too large, or broke off. */
  response?: AnswerHead & { body: Uint8Array | null };
}

/** What the merchant said on the way, however the request ended. */
export interface ResponseInfo {
  /** The last that was seen. */
  status: number | null;
  retryAt: number | null;
  /** Where the answer to a payment redirected to. */
  resultAt: Target | undefined;
  /** False if the merchant was down or too busy, or was not shown the payment, and so has not yet said no to it. */
  considered: boolean;
  /** What it says became of the payment. The body of an error may give its reason. */
  claim(errorBody: Uint8Array | null): Claim | null;
}

export interface Answer extends ResponseInfo {
  kind: "answer";
  target: Target;
  redirects: number;
  head: AnswerHead;
  /** `provisional` only takes a job on, `rejected` asks for payment again, and `declined` finds fault with the request. */
  verdict: "delivered" | "provisional" | "rejected" | "declined" | "failed";
  /** What it was, where its status does not say. */
  summary?: string;
  /** The merchant says that the request failed. A redirect that is not followed is no delivery, and no error either. */
  isError: boolean;
  /** For a `rejected` payment, what the merchant asks for now. */
  invoice?(errorBody: Uint8Array | null): Invoice | Flaw;
  /** It takes a job on, and the result comes later. */
  isJob: boolean;
  /** The body's size, if the merchant has said. */
  length: number | null;
  /** It must be read to its end, or discarded. */
  body: AsyncIterable<Uint8Array>;
  discard(): void;
  /** For an error that came while the body was read. */
  explain(error: unknown): Broken;
}

export interface Broken extends ResponseInfo {
  kind: "failure";
  refusal: Refusal;
  /** Null if the merchant was never reached. */
  fault: Fault | null;
}

/** A way to reach merchants. Nothing outside one knows how its protocol says "pay first" or "here it is". None of it rejects. */
export interface Carrier {
  read(input: RequestInput): PaidRequest | Refusal;
  send(request: PaidRequest, options: SendOptions): Promise<Invoiced | Answer | Broken>;
  pay(request: PaidRequest, options: SendOptions, payment: Presented): Promise<Answer | Broken>;
}

/** Every other carrier travels over this one, so it alone keeps cookies. */
export interface HttpCarrier extends Carrier {
  readonly jars: Jars;
}
