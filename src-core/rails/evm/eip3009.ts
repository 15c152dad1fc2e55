import { getAddress, type Hex, parseAbi } from "viem";
import type { Address, Token } from "../../money/catalog.ts";
import type { TransferTerms } from "../../payment/reserve.ts";
import type { Sign } from "../../wallet/signer.ts";
import type { SignedTransfer } from "../relayers.ts";
import type { AuthorizationDetail, Scheme } from "./scheme.ts";
import { tokenDomain } from "./token-domain.ts";

const abi = parseAbi(["function authorizationState(address authorizer, bytes32 nonce) view returns (bool)"]);

const types = {
  TransferWithAuthorization: [
    { name: "from", type: "address" },
    { name: "to", type: "address" },
    { name: "value", type: "uint256" },
    { name: "validAfter", type: "uint256" },
    { name: "validBefore", type: "uint256" },
    { name: "nonce", type: "bytes32" },
  ],
} as const;

export function authorizationState(token: Token, payer: Address, nonce: string) {
  return {
    address: token.address as Hex,
    abi,
    functionName: "authorizationState",
    args: [payer as Hex, nonce as Hex],
  } as const;
}

/** What is authorized, whether it is a payment, a withdrawal or a reserve's transfer. */
type Terms = Omit<TransferTerms, "kind">;

/** An authorization as x402 writes it. */
export function spellAuthorization({
  from,
  to,
  amountAtomic,
  validAfter,
  validBefore,
  nonce,
}: Terms): Record<string, string> {
  const times = { validAfter: String(validAfter), validBefore: String(validBefore) };
  return { from: getAddress(from), to: getAddress(to), value: amountAtomic, ...times, nonce };
}

export async function signTransfer(token: Token, terms: Terms, sign: Sign): Promise<SignedTransfer> {
  const signature = await sign({
    domain: tokenDomain(token),
    types,
    primaryType: "TransferWithAuthorization",
    message: {
      from: getAddress(terms.from),
      to: getAddress(terms.to),
      value: BigInt(terms.amountAtomic),
      validAfter: BigInt(terms.validAfter),
      validBefore: BigInt(terms.validBefore),
      nonce: terms.nonce as Hex,
    },
  });
  return { signature, authorization: spellAuthorization(terms) };
}

/** The token itself moves an exact amount on the payer's signature. */
export const eip3009: Scheme = {
  async build(offer, terms, sign) {
    const moves = { from: terms.payer, to: offer.payTo, amountAtomic: String(offer.amountAtomic) };
    const { signature, authorization } = await signTransfer(offer.token, { ...terms, ...moves }, sign);
    if (offer.wire.format === "mpp") return { payload: { type: "authorization", ...authorization, signature } };
    const { routeSalt }: AuthorizationDetail = terms.detail;
    return { payload: { signature, authorization }, ...(routeSalt && { extensions: { mppx: { nonce: routeSalt } } }) };
  },

  nonceUsed: (offer, { payer, nonce }) => ({
    call: authorizationState(offer.token, payer, nonce),
    read: (answer) => answer === true,
  }),
};
