import { getAddress, type Hex, parseAbi } from "viem";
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

/** The token itself moves an exact amount on the payer's signature. */
export const eip3009: Scheme = {
  async build(offer, { payer, nonce, validAfter, validBefore, detail }, sign) {
    const parties = { from: getAddress(payer), to: getAddress(offer.payTo) };
    const signature = await sign({
      domain: tokenDomain(offer.token),
      types,
      primaryType: "TransferWithAuthorization",
      message: {
        ...parties,
        value: offer.amountAtomic,
        validAfter: BigInt(validAfter),
        validBefore: BigInt(validBefore),
        nonce: nonce as Hex,
      },
    });
    const value = String(offer.amountAtomic);
    const authorization = {
      ...parties,
      value,
      validAfter: String(validAfter),
      validBefore: String(validBefore),
      nonce,
    };
    if (offer.wire.format === "mpp") return { payload: { type: "authorization", ...authorization, signature } };
    const { routeSalt }: AuthorizationDetail = detail;
    return { payload: { signature, authorization }, ...(routeSalt && { extensions: { mppx: { nonce: routeSalt } } }) };
  },

  nonceUsed: (offer, { payer, nonce }) => ({
    call: { address: offer.token.address as Hex, abi, functionName: "authorizationState", args: [payer, nonce] },
    read: (answer) => answer === true,
  }),
};
