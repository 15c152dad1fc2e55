import { address, isOffCurveAddress } from "@solana/kit";
import { getTokenDecoder, getTokenSize, TOKEN_PROGRAM_ADDRESS } from "@solana-program/token";
import { asObject } from "../../invoice/decode.ts";
import type { Address, Token } from "../../money/catalog.ts";
import { divideRoundingUp, formatToken } from "../../money/usd.ts";
import type { Withdrawal } from "../../payment/withdrawal.ts";
import { SOLANA_WITHDRAWAL } from "../../system/limits.ts";
import { type Relayers, type RelayRefusal, withWaysOut } from "../relayers.ts";
import type { Blocker, Destination, GasLack, Parties, Route, Withdrawer } from "../withdrawer.ts";
import { isAddress, NOBODYS } from "./address.ts";
import type { Node } from "./node.ts";
import { tokenAccountOf } from "./transaction.ts";

const SOL = { symbol: "SOL", decimals: 9 };
const [SYSTEM_PROGRAM] = NOBODYS;
const TOKEN_PROGRAMS = [TOKEN_PROGRAM_ADDRESS, "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb"];

/** In lamports: 5,000 for the one signature, and the price of the compute units. */
const FEE =
  5000n + divideRoundingUp(BigInt(SOLANA_WITHDRAWAL.computeUnits * SOLANA_WITHDRAWAL.microLamports), 10n ** 6n);

const NO_CHECKSUM =
  "A Solana address has no checksum, so a typing mistake cannot be detected. Compare every character.";
const UNUSED = "This address holds no SOL, and may never have been used.";
const NO_KEY = "A program controls this address. Make sure that it can give the money back, as a multisig's vault can.";

/** `opens` means that the destination has no account for the token yet, and the wallet pays for one. */
export type RouteDetail = {
  feePayer: Address;
  opens: boolean;
  /** What to tell the owner if no relayer sends it. */
  lacks?: GasLack;
  /** The hosts of the relayers that let this transfer expire before. */
  tried?: string[];
};

/** Refuses what is surely a mistake. */
export async function checkDestination(node: Node, to: Address): Promise<Destination | Blocker> {
  const lost = (what: string): Blocker => ({ problem: `${to} is ${what}. Money that is sent there is lost.` });
  if (NOBODYS.includes(to)) return lost("an address that nobody owns");
  const [account] = (await node.accounts([to])).found;
  if (account?.executable) return lost("a program, not a wallet");
  if (account && TOKEN_PROGRAMS.includes(account.owner)) return lost("a token's mint or a token account, not a wallet");
  const hasNoKey = isOffCurveAddress(address(to)) || (account && account.owner !== SYSTEM_PROGRAM);
  return { address: to, warnings: [NO_CHECKSUM, ...(account ? [] : [UNUSED]), ...(hasNoKey ? [NO_KEY] : [])] };
}

/** The wallet's own SOL if it has enough, or else a relayer. */
export async function routeToken(
  node: Node,
  relayers: Relayers,
  { network, from, to }: Parties,
  token: Token,
  earlier: readonly Withdrawal[],
): Promise<Route | Blocker> {
  const [own, destination] = (await node.accounts([from, await tokenAccountOf(to, token)])).found;
  const opens = destination?.owner !== TOKEN_PROGRAM_ADDRESS;
  // Thieves take over the token accounts of wallets that they rob, and a transfer does not ask whose account it is.
  const holder = opens ? to : getTokenDecoder().decode(destination.data).owner;
  if (holder !== to)
    return { problem: `The ${token.symbol} account of ${to} now belongs to ${holder}, who would get the money.` };
  const cost = FEE + (opens ? await node.rent(getTokenSize()) : 0n);
  // The chain refuses to leave an account with less than its rent.
  const lack = cost + (await node.rent(0)) - BigInt(own?.lamports ?? 0);
  if (lack <= 0n) {
    const detail: RouteDetail = { feePayer: from, opens };
    return { facilitator: null, detail, fee: formatToken(cost, SOL), feeInTokenAtomic: 0n };
  }
  const lacks = { amount: formatToken(divideRoundingUp(lack, 10n ** 5n) * 10n ** 5n, SOL), wallet: from, network };
  if (opens) return { problem: `No relayer pays to open a ${token.symbol} account for ${to}.`, gas: lacks };
  const route = await routeByRelayer(relayers, { network, from }, { lacks }, earlier);
  return "problem" in route ? withWaysOut(route, network, lacks) : route;
}

export async function routeByRelayer(
  relayers: Relayers,
  { network, from }: Pick<Parties, "network" | "from">,
  more: Pick<RouteDetail, "lacks" | "tried">,
  earlier: readonly Withdrawal[] = [],
): Promise<Route | RelayRefusal> {
  const feePayerOf = (kind: Record<string, unknown>): unknown => asObject(kind.extra)?.feePayer;
  const found = await relayers.find(
    network,
    earlier,
    (kind, host) => isAddress(feePayerOf(kind)) && feePayerOf(kind) !== from && !more.tried?.includes(host),
  );
  if ("problem" in found) return found;
  const detail: RouteDetail = { feePayer: feePayerOf(found.kind) as Address, opens: false, ...more };
  return { facilitator: found.host, detail, fee: null, feeInTokenAtomic: 0n };
}

/** The fee is known beforehand, so the wallet is left with nothing, which the chain allows. */
export async function routeSol(node: Node, { from, to }: Parties): ReturnType<Withdrawer["routeGas"]> {
  const [own, destination] = (await node.accounts([from, to])).found;
  const amount = BigInt(own?.lamports ?? 0) - FEE;
  if (amount <= FEE || amount + BigInt(destination?.lamports ?? 0) < (await node.rent(0))) return undefined;
  const detail: RouteDetail = { feePayer: from, opens: false };
  const fee = formatToken(FEE, SOL);
  return { facilitator: null, detail, fee, feeInTokenAtomic: 0n, ...SOL, amountAtomic: String(amount) };
}
