import { MAX_SIGN_IN_FIELD_LENGTH } from "../system/limits.ts";
import { asObject, decodeHeader, encodeJson, type HeaderMap, listIn, parseObject } from "./decode.ts";
import { type Flaw, flaw, isFlaw, type JsonObject } from "./offer.ts";
import type { ZeroInvoice } from "./zero-invoice.ts";

/** The parts of a Sign-In-With-X message that its merchant chooses. Each is checked, and is echoed as it was written. */
export interface SignInMessage {
  domain: string;
  uri: string;
  version: string;
  nonce: string;
  issuedAt: string;
  statement?: string;
  expirationTime?: string;
  notBefore?: string;
  requestId?: string;
  resources?: string[];
}

/** One way to sign in. `network` is the CAIP-2 id of the chain whose account signs. */
export type SignInWay = { network: string; message: SignInMessage } | ZeroInvoice;

/** An invoice's offer to let a wallet in that proves who it is. */
export interface SignInOffer {
  /** The best comes first. */
  ways: (SignInWay | Flaw)[];
  /** The invoice offers no way to pay. */
  isOnlyWay: boolean;
}

/** A rail's signature of a message. */
export interface SignInProof {
  address: string;
  chainId: string;
  type: string;
  signature: string;
}

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/;
const WORD = /^[!-~]+$/;
/** One line, with nothing in it that a careless reader of the message could take for another line. */
const STATEMENT =
  /^(?!.*(URI|Version|Chain ID|Nonce|Issued At|Expiration Time|Not Before|Request ID|Resources):)[^\p{C}\p{Zl}\p{Zp}]+$/u;

const REQUIRED = { domain: WORD, uri: WORD, version: /^1$/, nonce: WORD, issuedAt: TIME };
const OPTIONAL = { statement: STATEMENT, expirationTime: TIME, notBefore: TIME, requestId: WORD };

function readMessage(info: JsonObject, { host, origin }: URL): SignInMessage | Flaw {
  const fields: Record<string, string> = {};
  for (const [name, pattern] of Object.entries({ ...REQUIRED, ...OPTIONAL })) {
    const value = info[name];
    if (name in OPTIONAL && (value == null || value === "")) continue;
    if (typeof value !== "string" || value.length > MAX_SIGN_IN_FIELD_LENGTH || !pattern.test(value))
      return flaw("bad_sign_in", `The sign-in message's \`${name}\` is missing, or is not one plain value.`);
    fields[name] = value;
  }
  const message = fields as unknown as SignInMessage;
  // A signature for another site would be a login there. The URI is compared as text, since parsers disagree on odd ones.
  const { domain, uri } = message;
  if (domain !== host || !uri.startsWith(origin) || !/^([/?#]|$)/.test(uri.slice(origin.length)))
    return flaw("sign_in_for_another_origin", "The sign-in message is for another origin than the one that sent it.");
  // Resources can grant permissions. The official server always lists the message's own URI, which adds nothing to it.
  const resources = info.resources ?? [];
  if (!Array.isArray(resources) || resources.length > 1 || resources.some((resource) => resource !== uri))
    return flaw("sign_in_with_permissions", "The sign-in message lists resources, which can grant permissions.");
  return resources.length > 0 ? { ...message, resources } : message;
}

/** `url` is the one that answered. Undefined for a 402 without the extension. */
export function readSignInMessages(
  headers: HeaderMap,
  body: Uint8Array | null,
  url: URL,
): SignInOffer["ways"] | undefined {
  const invoice = decodeHeader(headers["payment-required"]) ?? (body ? parseObject(body) : undefined);
  const extension = asObject(asObject(invoice?.extensions)?.["sign-in-with-x"]);
  if (!extension) return undefined;
  const message = readMessage(asObject(extension.info) ?? {}, url);
  if (isFlaw(message)) return [message];
  return listIn(extension.supportedChains)
    .map((chain) => asObject(chain)?.chainId)
    .filter((id): id is string => typeof id === "string" && /^[a-z0-9-]{3,8}:[\w-]{1,32}$/.test(id))
    .map((network) => ({ network, message }));
}

/** The lines that follow the statement. Every family of chains writes them alike. */
export function signInFields(message: SignInMessage, network: string): string[] {
  const fields = {
    URI: message.uri,
    Version: message.version,
    "Chain ID": network.split(":")[1],
    Nonce: message.nonce,
    "Issued At": message.issuedAt,
    "Expiration Time": message.expirationTime,
    "Not Before": message.notBefore,
    "Request ID": message.requestId,
  };
  return [
    ...Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${value}`)),
    ...(message.resources ? ["Resources:", ...message.resources.map((resource) => `- ${resource}`)] : []),
  ];
}

export const SIGN_IN_HEADER = "sign-in-with-x";

export function signInHeader(signed: SignInMessage & SignInProof): HeaderMap {
  return { [SIGN_IN_HEADER]: encodeJson(signed) };
}
