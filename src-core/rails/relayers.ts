import { getAddress } from "viem";
import type { JsonObject } from "../invoice/offer.ts";
import { networkOf, type Token } from "../money/catalog.ts";
import type { Withdrawal, WithdrawalEnd } from "../payment/withdrawal.ts";
import { waitAtMost } from "../system/clock.ts";
import { knownRelayerAt } from "../system/known-relayers.ts";
import { RELAYER_MEMORY_MS, RELAYER_RETRY_MS, RELAYER_TURN_MS } from "../system/limits.ts";
import { obstacleOf } from "./obstacle.ts";
import type { RailDeps } from "./rail.ts";
import { type AsPayment, RelayerClient } from "./relayer-client.ts";
import type { Blocker, GasLack } from "./withdrawer.ts";

/** A token transfer that its owner has signed, as x402 writes it: `from`, `to`, `value`, `validAfter`, `validBefore` and `nonce`. */
export type SignedTransfer = { signature: string; authorization: Record<string, string> };

/** `no_relayer`: the owner has picked none for the network. `refused`: each has had its turn, and none has sent it. */
export interface RelayRefusal extends Blocker {
  code: "no_relayer" | "refused";
}

export interface Relaying {
  /** The same for every call about one transfer. */
  key: string;
  network: string;
  /** The host that is asked first. With `only`, no other is asked. */
  first?: string | null;
  only?: boolean;
  /** Gives the same signed transfer every time. */
  prepare(): Promise<AsPayment>;
}

/** One relayer's last turn at one transfer. */
interface Turn {
  at: number;
  state: "asking" | "claimed" | "refused";
  /** How it last failed at this transfer. */
  failure?: Blocker;
}

const NO_RELAYER: RelayRefusal = { code: "no_relayer", problem: "No relayer has been picked." };

function refusalOf(failures: Blocker[]): RelayRefusal {
  if (failures.length === 0) return NO_RELAYER;
  return { code: "refused", problem: [...new Set(failures.map(({ problem }) => problem))].join(" ") };
}

/** A refusal, with what the owner can do about it. That none is picked needs no saying beside the offer to pick one. */
export function withWaysOut({ code, problem }: RelayRefusal, network: string, gas: GasLack | undefined): Blocker {
  return { problem: code === "no_relayer" ? "" : problem, relayOn: network, gas };
}

/** The same for a withdrawal that is open. Gas cannot be used for it until its signature has expired. */
export function whileOpen(refusal: RelayRefusal, network: string, gas: GasLack | undefined): Blocker {
  const problem = `${refusal.problem} Purser keeps asking until the transfer expires, which takes about two minutes.`;
  return { problem, relayOn: network, gas };
}

export function transferAsPayment(token: Token, payload: SignedTransfer): AsPayment {
  const { to, value } = payload.authorization as { to: string; value: string };
  const extra = { name: token.name, version: token.version };
  return { payload, amount: value, asset: getAddress(token.address), payTo: getAddress(to), extra };
}

/**
 * The policy's `facilitators`, which send a signed transfer and pay its gas. They can change nothing in it, and the chain takes it
 * once, so it is safe to give the same one to each in turn. What they answer decides only who is asked next.
 */
export class Relayers {
  readonly #deps: Pick<RailDeps, "transport" | "clock" | "facilitatorUrls">;
  /** By transfer, and then by relayer's URL. */
  readonly #turns = new Map<string, Map<string, Turn>>();

  constructor(deps: Pick<RailDeps, "transport" | "clock" | "facilitatorUrls">) {
    this.#deps = deps;
  }

  /** The first that serves a network in a way that `isUsable`. Those that let an `earlier` withdrawal expire are asked last. */
  async find(
    network: string,
    earlier: readonly Withdrawal[] = [],
    isUsable: (kind: JsonObject, host: string) => boolean = () => true,
  ): Promise<{ host: string; kind: JsonObject } | RelayRefusal> {
    const lastFailure = ({ host }: RelayerClient): number =>
      earlier.findLastIndex(({ facilitator, state }) => facilitator === host && state === "failed");
    const failures: Blocker[] = [];
    for (const relayer of this.#on(network).sort((a, b) => lastFailure(a) - lastFailure(b))) {
      const found = await relayer.kindOn(network, (kind) => isUsable(kind, relayer.host));
      if ("kind" in found) return { host: relayer.host, kind: found.kind };
      failures.push(found);
    }
    return refusalOf(failures);
  }

  /** `relay` for a transfer that is already signed. */
  submit(token: Token, transfer: SignedTransfer): Promise<RelayRefusal | undefined> {
    const { network, address } = token;
    const key = `${network} ${address} ${transfer.signature}`;
    return this.relay({ key, network, prepare: async () => transferAsPayment(token, transfer) });
  }

  /**
   * Call it each time that the chain shows the transfer still unsent. It goes down the list until a relayer takes the transfer, or
   * is slow to answer; if the chain still does not show it after that relayer's turn, a later call goes on to the next.
   * Undefined means that one of them may be sending it.
   */
  async relay({ key, network, first, only, prepare }: Relaying): Promise<RelayRefusal | undefined> {
    const { clock } = this.#deps;
    const turns = this.#turnsAt(key);
    const ageOf = ({ url }: RelayerClient): number => clock.monotonic() - (turns.get(url)?.at ?? -Infinity);
    const isBusy = (one: RelayerClient): boolean =>
      ageOf(one) < RELAYER_TURN_MS && turns.get(one.url)?.state !== "refused";
    const relayers = this.#on(network)
      .filter(({ host }) => !only || host === first)
      .sort((a, b) => Number(b.host === first) - Number(a.host === first));
    // Those that have not had a turn go before any that has.
    const queue = relayers.toSorted((a, b) => Number(turns.has(a.url)) - Number(turns.has(b.url)));
    for (const relayer of queue) {
      if (relayers.some(isBusy)) break;
      const last = turns.get(relayer.url);
      if (last?.state === "asking" || ageOf(relayer) < RELAYER_RETRY_MS) continue;
      const payment = await prepare();
      // Another call may have begun this turn meanwhile.
      if (turns.get(relayer.url) !== last) break;
      const lie =
        last?.state === "claimed" && relayer.blocker("said that it had sent it, but the chain does not show it");
      const turn: Turn = { at: clock.monotonic(), state: "asking", failure: lie || last?.failure };
      turns.set(relayer.url, turn);
      await waitAtMost(clock, RELAYER_TURN_MS, this.#take(turn, relayer, network, payment));
      // The chain is looked at before anyone else is told of the transfer.
      if (turn.state !== "refused") break;
    }
    const failures = relayers.map(({ url }) => turns.get(url)?.failure);
    return failures.every((failure) => failure !== undefined) ? refusalOf(failures) : undefined;
  }

  /** How the relayers have failed at a transfer so far. */
  failuresAt(key: string): RelayRefusal {
    return refusalOf([...(this.#turns.get(key)?.values() ?? [])].flatMap(({ failure }) => failure ?? []));
  }

  /** The host of the last relayer that was given a transfer and did not refuse it. The chain does not say who sent one. */
  senderOf(key: string): string | undefined {
    const taken = [...(this.#turns.get(key) ?? [])].filter(([, { state }]) => state !== "refused");
    const [url] = taken.sort(([, a], [, b]) => a.at - b.at).at(-1) ?? [];
    return url && new URL(url).host;
  }

  /** The end of a withdrawal that the chain can no longer take. */
  expiryOf({ id, network }: Withdrawal, gas: GasLack | undefined): WithdrawalEnd {
    const why = obstacleOf([
      { problem: "It expired before it was settled." },
      withWaysOut(this.failuresAt(id), network, gas),
    ]);
    return { type: "failed", failure: why.problem, finding: null };
  }

  async #take(turn: Turn, relayer: RelayerClient, network: string, payment: AsPayment): Promise<void> {
    // One that does not serve the network need not learn of the transfer.
    const found = await relayer.kindOn(network);
    const failure = "problem" in found ? found : await relayer.settle(network, payment);
    Object.assign(
      turn,
      failure ? { state: "refused", failure } : { state: "claimed", at: this.#deps.clock.monotonic() },
    );
  }

  #on(network: string): RelayerClient[] {
    const { transport, facilitatorUrls } = this.#deps;
    return [...new Set(facilitatorUrls())]
      .filter((url) => networkOf(network).test || !knownRelayerAt(url)?.testOnly)
      .map((url) => new RelayerClient(transport, url));
  }

  #turnsAt(key: string): Map<string, Turn> {
    const now = this.#deps.clock.monotonic();
    for (const [other, turns] of this.#turns)
      if (turns.size > 0 && [...turns.values()].every(({ at }) => now - at > RELAYER_MEMORY_MS))
        this.#turns.delete(other);
    const turns = this.#turns.get(key) ?? new Map<string, Turn>();
    this.#turns.set(key, turns);
    return turns;
  }
}
