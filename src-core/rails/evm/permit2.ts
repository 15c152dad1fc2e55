import { decodeFunctionData, getAddress, type Hex, parseAbi, toHex } from "viem";
import type { JsonObject, Offer } from "../../invoice/offer.ts";
import { type Address, lowerAddress, networkOf } from "../../money/catalog.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { Sign } from "../../wallet/signer.ts";
import { PERMIT2, PERMIT2_PROXIES } from "./contracts.ts";
import type { AuthorizationDetail, OfferDetail, Scheme } from "./scheme.ts";
import { tokenDomain } from "./token-domain.ts";

const bitmapAbi = parseAbi(["function nonceBitmap(address owner, uint256 word) view returns (uint256)"]);

const proxyAbi = parseAbi([
  "struct Permitted { address token; uint256 amount; }",
  "struct Permit { Permitted permitted; uint256 nonce; uint256 deadline; }",
  "struct TokenPermit { uint256 value; uint256 deadline; bytes32 r; bytes32 s; uint8 v; }",
  "struct ExactWitness { address to; uint256 validAfter; }",
  "struct UptoWitness { address to; address facilitator; uint256 validAfter; }",
  "function settle(Permit permit, address owner, ExactWitness witness, bytes signature)",
  "function settle(Permit permit, uint256 amount, address owner, UptoWitness witness, bytes signature)",
  "function settleWithPermit(TokenPermit tokenPermit, Permit permit, address owner, ExactWitness witness, bytes signature)",
  "function settleWithPermit(TokenPermit tokenPermit, Permit permit, uint256 amount, address owner, UptoWitness witness, bytes signature)",
]);

const transferTypes = {
  PermitWitnessTransferFrom: [
    { name: "permitted", type: "TokenPermissions" },
    { name: "spender", type: "address" },
    { name: "nonce", type: "uint256" },
    { name: "deadline", type: "uint256" },
    { name: "witness", type: "Witness" },
  ],
  TokenPermissions: [
    { name: "token", type: "address" },
    { name: "amount", type: "uint256" },
  ],
} as const;

const permitTypes = {
  Permit: [
    { name: "owner", type: "address" },
    { name: "spender", type: "address" },
    { name: "value", type: "uint256" },
    { name: "nonce", type: "uint256" },
    { name: "deadline", type: "uint256" },
  ],
} as const;

/** An allowance for this payment's amount and lifetime only. */
async function signPermit(
  offer: Offer,
  { payer, validBefore }: Authorization,
  nonce: string,
  sign: Sign,
): Promise<JsonObject> {
  const [from, spender] = [getAddress(payer), getAddress(PERMIT2)];
  const signature = await sign({
    domain: tokenDomain(offer.token),
    types: permitTypes,
    primaryType: "Permit",
    message: { owner: from, spender, value: offer.amountAtomic, nonce: BigInt(nonce), deadline: BigInt(validBefore) },
  });
  const [asset, amount, deadline] = [getAddress(offer.token.address), String(offer.amountAtomic), String(validBefore)];
  return { from, asset, spender, amount, nonce, deadline, signature, version: "1" };
}

/** Permit2 moves the token, through x402's proxy, which holds the transfer to the payee in the witness. */
export const permit2: Scheme = {
  async build(offer, authorization, sign) {
    const { payer, nonce, validAfter, validBefore } = authorization;
    const { facilitator }: OfferDetail = offer.detail;
    const { permitNonce }: AuthorizationDetail = authorization.detail;
    const parties = {
      to: getAddress(offer.payTo),
      ...(facilitator && { facilitator: getAddress(facilitator) }),
    };
    const Witness = [
      ...Object.keys(parties).map((name) => ({ name, type: "address" })),
      { name: "validAfter", type: "uint256" },
    ];
    const token = getAddress(offer.token.address);
    const spender = getAddress(PERMIT2_PROXIES[offer.scheme]);
    const signature = await sign({
      domain: { name: "Permit2", chainId: networkOf(offer.token.network).chainId, verifyingContract: PERMIT2 },
      types: { ...transferTypes, Witness },
      primaryType: "PermitWitnessTransferFrom",
      message: {
        permitted: { token, amount: offer.amountAtomic },
        spender,
        nonce: BigInt(nonce),
        deadline: BigInt(validBefore),
        witness: { ...parties, validAfter: BigInt(validAfter) },
      },
    });
    const permit2Authorization = {
      from: getAddress(payer),
      permitted: { token, amount: String(offer.amountAtomic) },
      spender,
      nonce: String(BigInt(nonce)),
      deadline: String(validBefore),
      witness: { ...parties, validAfter: String(validAfter) },
    };
    const payload = { signature, permit2Authorization };
    if (permitNonce === undefined) return { payload };
    return { payload, extensions: { eip2612GasSponsoring: await signPermit(offer, authorization, permitNonce, sign) } };
  },

  nonceUsed: (_offer, { payer, nonce }) => ({
    call: { address: PERMIT2, abi: bitmapAbi, functionName: "nonceBitmap", args: [payer, BigInt(nonce) >> 8n] },
    read: (answer) => (((answer as bigint) >> (BigInt(nonce) & 0xffn)) & 1n) === 1n,
  }),
};

/**
 * The Permit2 nonce that a transaction spends. It is in no log, only in calldata, and only a direct call
 * to a proxy proves anything: any other contract can carry whatever bytes its caller likes.
 */
export function nonceInCalldata(transaction: { to: Address | null; input: Hex }): Hex | null {
  if (!transaction.to || !Object.values(PERMIT2_PROXIES).includes(lowerAddress(transaction.to) as Hex)) return null;
  try {
    const call = decodeFunctionData({ abi: proxyAbi, data: transaction.input });
    return toHex((call.functionName === "settle" ? call.args[0] : call.args[1]).nonce, { size: 32 });
  } catch {
    return null;
  }
}
