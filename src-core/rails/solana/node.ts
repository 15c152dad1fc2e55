import { setTimeout as sleep } from "node:timers/promises";
import {
  getMintDecoder,
  getMintSize,
  getTokenDecoder,
  getTokenSize,
  TOKEN_PROGRAM_ADDRESS,
} from "@solana-program/token";
import * as z from "zod";
import { type Address, networkOf, type Token } from "../../money/catalog.ts";
import { trackEndpoints } from "../endpoints.ts";
import { withFailover } from "../failover.ts";
import type { TokenBalance } from "../observer.ts";
import type { ChainAccess } from "../rail.ts";
import { RpcError } from "../rpc-error.ts";
import type { RpcRequest } from "../rpc-request.ts";
import { isAddress } from "./address.ts";
import type { Lifetime } from "./detail.ts";
import { NotYet, Pace } from "./pace.ts";
import { tokenAccountOf } from "./transaction.ts";

const CLOCK_SYSVAR = "SysvarC1ock11111111111111111111111111111111";
const FINAL = { commitment: "finalized" } as const;

const count = z.number().int().nonnegative();
const base64 = z.tuple([z.string(), z.literal("base64")]).transform(([text]) => Buffer.from(text, "base64"));
const account = z.object({ owner: z.string(), lamports: z.number(), executable: z.boolean(), data: base64 });
const accounts = z.object({ context: z.object({ slot: count }), value: z.array(account.nullable()) });
const lifetime = z.object({
  value: z.object({ blockhash: z.string().refine(isAddress), lastValidBlockHeight: count }),
});
const epoch = z.object({ absoluteSlot: count, blockHeight: count });
const listed = z.object({ signature: z.string().max(88), slot: count, err: z.unknown(), blockTime: count.nullish() });
const status = z.object({ slot: count, err: z.unknown(), confirmationStatus: z.string().nullish() });
const tokenBalances = z.array(
  z.object({
    accountIndex: count,
    mint: z.string(),
    owner: z.string().refine(isAddress).optional(),
    uiTokenAmount: z.object({ amount: z.string().regex(/^\d{1,20}$/) }),
  }),
);
const landed = z.object({
  slot: count,
  blockTime: count.nullish(),
  transaction: base64,
  meta: z.object({
    err: z.unknown(),
    preTokenBalances: tokenBalances,
    postTokenBalances: tokenBalances,
    loadedAddresses: z.object({ writable: z.array(z.string()), readonly: z.array(z.string()) }).nullish(),
  }),
});

export type Account = z.output<typeof account>;
export type Listed = z.output<typeof listed>;
export type Landed = z.output<typeof landed>;

/** A wallet at one final slot. */
export interface State {
  slot: number;
  timestamp: number;
  balances: Map<string, TokenBalance & { balance: bigint }>;
}

/** One endpoint's history of addresses. */
export interface HistorySource {
  readonly name: string;
  /** Newest first. */
  signatures(address: Address, page: { limit: number; before?: string; minContextSlot: number }): Promise<Listed[]>;
  transaction(signature: string): Promise<Landed | null>;
}

async function patiently<T>(attempt: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof NotYet)) throw error;
      await sleep(error.waitMs);
    }
  }
}

function parse<T>(schema: z.ZodType<T>, method: string, result: unknown): T {
  const answer = schema.safeParse(result);
  if (!answer.success) throw new RpcError("refused", `gave an answer to ${method} that cannot be read`);
  return answer.data;
}

export function dataOf(found: Account | null | undefined, size: number): Buffer | undefined {
  return found?.owner === TOKEN_PROGRAM_ADDRESS && found.data.length === size ? found.data : undefined;
}

/** One endpoint. It reads only what is final, so nothing that it says is undone later. */
export class Node implements HistorySource {
  /** Its host, since the rest of its URL may hold a key. */
  readonly name: string;
  /** Its history for a reader that cannot wait: where the endpoint's rate allows no call now, it rejects with `NotYet`. */
  readonly promptly: HistorySource;
  readonly #network: string;
  readonly #request: RpcRequest;
  #isChecked = false;

  constructor(network: string, name: string, request: RpcRequest) {
    this.#network = network;
    this.name = name;
    this.#request = request;
    const paced = <T>(schema: z.ZodType<T>, method: string): ((...params: unknown[]) => Promise<T>) => {
      const pace = new Pace();
      return async (...params) => parse(schema, method, await pace.attempt(() => request(method, params, "once")));
    };
    const [list, read] = [
      paced(z.array(listed), "getSignaturesForAddress"),
      paced(landed.nullable(), "getTransaction"),
    ];
    this.promptly = {
      name,
      signatures: (address, page) => list(address, { ...FINAL, ...page }),
      // Anyone can send the wallet a transaction of a newer version, and its balances must still be read.
      transaction: (signature) =>
        read(signature, { ...FINAL, encoding: "base64", maxSupportedTransactionVersion: 255 }),
    };
  }

  /** A transaction names no cluster, so another cluster's blockhash would make it a transaction of that cluster. */
  async checkCluster(): Promise<void> {
    if (this.#isChecked) return;
    const genesisHash = await this.#ask(z.string(), "getGenesisHash");
    if (`solana:${genesisHash.slice(0, 32)}` !== this.#network)
      throw new RpcError("unreachable", `serves another cluster than ${networkOf(this.#network).name}`);
    this.#isChecked = true;
  }

  /** A final blockhash would have lost a fifth of its life already. */
  async lifetime(): Promise<Lifetime> {
    return (await this.#ask(lifetime, "getLatestBlockhash", { commitment: "confirmed" })).value;
  }

  async height(): Promise<{ slot: number; height: number }> {
    const { absoluteSlot, blockHeight } = await this.#ask(epoch, "getEpochInfo", FINAL);
    return { slot: absoluteSlot, height: blockHeight };
  }

  async accounts(addresses: Address[], minContextSlot = 0): Promise<{ slot: number; found: (Account | null)[] }> {
    const config = { ...FINAL, encoding: "base64", minContextSlot };
    const { context, value } = await this.#ask(accounts, "getMultipleAccounts", addresses, config);
    if (context.slot < minContextSlot || value.length !== addresses.length)
      throw new RpcError("refused", "is behind, or left accounts out");
    return { slot: context.slot, found: value };
  }

  /** One request gives the time, the balances and the mints, all from one slot. */
  async state(owner: Address, tokens: readonly Token[], minContextSlot = 0): Promise<State> {
    const pairs = await Promise.all(tokens.map(async (token) => [await tokenAccountOf(owner, token), token.address]));
    const { slot, found } = await this.accounts([CLOCK_SYSVAR, ...pairs.flat()], minContextSlot);
    const [clock, ...rest] = found;
    if (clock?.data.length !== 40) throw new RpcError("refused", "does not give the chain's clock");
    const balances: State["balances"] = new Map();
    for (const [index, { address, decimals }] of tokens.entries()) {
      const [own, mint] = [dataOf(rest[2 * index], getTokenSize()), dataOf(rest[2 * index + 1], getMintSize())];
      const held = own && getTokenDecoder().decode(own);
      balances.set(address, {
        // Whoever has the key can hand the whole account to another owner, which moves no token.
        balance: held?.owner === owner ? held.amount : 0n,
        assetsPerShare: null,
        matchesCatalog: mint !== undefined && getMintDecoder().decode(mint).decimals === decimals,
      });
    }
    return { slot, timestamp: Number(clock.data.readBigInt64LE(32)), balances };
  }

  /** Before it is final, so that an account that was just opened is found. Nothing is recorded from this. */
  async newestAccount(address: Address): Promise<Account | null | undefined> {
    const config = { commitment: "confirmed", encoding: "base64" };
    return (await this.#ask(accounts, "getMultipleAccounts", [address], config)).value[0];
  }

  signatures(...query: Parameters<HistorySource["signatures"]>): Promise<Listed[]> {
    return patiently(() => this.promptly.signatures(...query));
  }

  transaction(signature: string): Promise<Landed | null> {
    return patiently(() => this.promptly.transaction(signature));
  }

  async status(signature: string): Promise<z.output<typeof status> | null> {
    const answer = z.object({ value: z.tuple([status.nullable()]) });
    return (await this.#ask(answer, "getSignatureStatuses", [signature], { searchTransactionHistory: true })).value[0];
  }

  /** It has no history before this slot. */
  firstSlot(): Promise<number> {
    return this.#ask(count, "getFirstAvailableBlock");
  }

  /** The lamports that an account of this size has to keep. */
  async rent(size: number): Promise<bigint> {
    return BigInt(await this.#ask(count, "getMinimumBalanceForRentExemption", size));
  }

  async send(wire: string): Promise<void> {
    await this.#ask(z.string(), "sendTransaction", wire, { encoding: "base64", preflightCommitment: "confirmed" });
  }

  async #ask<T>(schema: z.ZodType<T>, method: string, ...params: unknown[]): Promise<T> {
    return parse(schema, method, await this.#request(method, params));
  }
}

/** Each network's endpoints. */
export class Nodes {
  readonly #of: (network: string) => Node[];

  constructor(access: ChainAccess) {
    this.#of = trackEndpoints(access, (...endpoint) => new Node(...endpoint));
  }

  all(network: string): Node[] {
    return [...this.#of(network)];
  }

  /** Does the work on the first that can. One that cannot goes to the back. */
  onAny<T>(network: string, work: (node: Node) => Promise<T>): Promise<T> {
    const checked = (node: Node): Promise<T> => node.checkCluster().then(() => work(node));
    return withFailover(this.all(network), checked, (node) => this.demote(network, node));
  }

  /** Has the others asked first from now on. */
  demote(network: string, node: Node): void {
    this.#of(network).sort((a, b) => Number(a === node) - Number(b === node));
  }
}
