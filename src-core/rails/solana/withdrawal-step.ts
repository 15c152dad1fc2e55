import { address, createNoopSigner, type Instruction } from "@solana/kit";
import { getTransferSolInstruction } from "@solana-program/system";
import { fromBytes } from "ox/Base58";
import type { Withdrawal, WithdrawalEnd } from "../../payment/withdrawal.ts";
import { SOLANA_COMPUTE_UNITS, SOLANA_WITHDRAWAL } from "../../system/limits.ts";
import type { AsPayment } from "../relayer-client.ts";
import { type Relayers, whileOpen } from "../relayers.ts";
import { isRefusal } from "../rpc-error.ts";
import type { Blocker, Dispatch } from "../withdrawer.ts";
import { type AuthorizationDetail, digestOf, randomMemo } from "./detail.ts";
import { History, isDead, isWhole } from "./history.ts";
import { accountOf } from "./movement.ts";
import type { Node } from "./node.ts";
import { compile, messageOf, openingOf, signAs, transferOf } from "./transaction.ts";
import type { RouteDetail } from "./withdrawal-route.ts";

type Drafted = RouteDetail & AuthorizationDetail;

/** `signature` is the wallet's. It is the transaction's id where the wallet pays the fee, and is kept only then. */
type SentDetail = Drafted & { digest: string; signature: string | null };

type Step = WithdrawalEnd | Blocker | undefined;

async function instructionsOf({ token, from, to, amountAtomic }: Withdrawal, opens: boolean): Promise<Instruction[]> {
  const [wallet, amount] = [createNoopSigner(address(from)), BigInt(amountAtomic)];
  if (!token) return [getTransferSolInstruction({ source: wallet, destination: address(to), amount })];
  const transfer = await transferOf(token, from, to, amount);
  return opens ? [await openingOf(token, to, from), transfer] : [transfer];
}

/** The blockhash is taken as late as possible, and only while no signature has left. */
async function draftOf(node: Node, { state, detail, token, from, facilitator }: Withdrawal): Promise<Drafted> {
  if (state === "sent") return detail as SentDetail;
  const { slot, balances } = await node.state(from, token ? [token] : []);
  return {
    ...(detail as RouteDetail),
    ...(await node.lifetime()),
    memo: randomMemo(),
    computeUnits: facilitator === null ? SOLANA_WITHDRAWAL.computeUnits : SOLANA_COMPUTE_UNITS.transfer,
    since: { slot, balance: String(balances.get(token?.address ?? "")?.balance ?? 0n) },
  };
}

/** Gives the signed transaction once the ledger has it as sent. It is the same every time. */
async function prepare(node: Node, withdrawal: Withdrawal, { sign, markAsSent }: Dispatch): Promise<string> {
  const paysFee = withdrawal.facilitator === null;
  const draft = await draftOf(node, withdrawal);
  const instructions = await instructionsOf(withdrawal, draft.opens);
  const transaction = compile(draft.feePayer, draft, instructions, paysFee ? SOLANA_WITHDRAWAL.microLamports : 1);
  const digest = digestOf(messageOf(transaction));
  if ("digest" in draft && draft.digest !== digest) throw new Error("It cannot be written again as it was first sent.");
  const { wire, signature } = await signAs(withdrawal.from, transaction, sign);
  await markAsSent({ ...draft, digest, signature: paysFee ? fromBytes(signature) : null } satisfies SentDetail);
  return wire;
}

/** Takes withdrawals a step further. Each is one transaction, which fails only when the chain shows that it cannot land. */
export class WithdrawalSteps {
  readonly #relayers: Relayers;
  /** For each open withdrawal of a token. */
  readonly #histories = new Map<string, History>();

  constructor(relayers: Relayers) {
    this.#relayers = relayers;
  }

  async advance(node: Node, withdrawal: Withdrawal, dispatch: Dispatch): Promise<Step> {
    if (withdrawal.state === "reserved") return this.#send(node, withdrawal, dispatch);
    const { id, amountAtomic } = withdrawal;
    const detail = withdrawal.detail as SentDetail;
    const { slot, height } = await node.height();
    const found = await this.#find(node, withdrawal, slot);
    if (typeof found === "object") {
      this.#histories.delete(id);
      return { type: "settled", finding: { ...found, takenAtomic: withdrawal.token ? amountAtomic : "0" } };
    }
    if (found === "coming") return undefined;
    if (found === "failed") {
      this.#histories.delete(id);
      return { type: "failed", failure: "It failed on the chain, and only its fee was taken.", finding: null };
    }
    if (!isDead(detail, height)) return this.#send(node, withdrawal, dispatch);
    if (found === "unknown" || (await node.firstSlot()) > detail.since.slot)
      return {
        problem: `${node.name} does not say whether it went through. Add an endpoint that has old history to rpcUrl.`,
      };
    this.#histories.delete(id);
    return this.#relayers.expiryOf(withdrawal, detail.lacks);
  }

  /** Looks at the chain as it is at `slot` or later. */
  async #find(
    node: Node,
    { id, token, from, detail }: Withdrawal,
    slot: number,
  ): Promise<{ block: number; txHash: string } | "coming" | "failed" | "absent" | "unknown"> {
    const { signature, digest, since } = detail as SentDetail;
    const status = signature === null ? null : await node.status(signature);
    if (signature !== null && status) {
      if (status.confirmationStatus !== "finalized") return "coming";
      // The chain takes a transaction once, even if it fails.
      return status.err == null ? { block: status.slot, txHash: signature } : "failed";
    }
    const state = await node.state(from, token ? [token] : [], slot);
    if (!token) return "absent";
    const history = this.#histories.get(id) ?? new History(await accountOf(from, token));
    this.#histories.set(id, history);
    const stretch = await history.read(node, since.slot, state.slot);
    const movement = stretch.movements.find((one) => one.digest === digest);
    if (movement) return { block: movement.slot, txHash: movement.signature };
    return isWhole(stretch, since, state.balances.get(token.address)?.balance ?? 0n) ? "absent" : "unknown";
  }

  async #send(node: Node, withdrawal: Withdrawal, dispatch: Dispatch): Promise<Step> {
    const { id, network, facilitator, token, to, amountAtomic, detail } = withdrawal;
    if (facilitator !== null) {
      const asPayment = async (): Promise<AsPayment> => ({
        payload: { transaction: await prepare(node, withdrawal, dispatch) },
        amount: amountAtomic,
        asset: token?.address as string,
        payTo: to,
        extra: { feePayer: detail.feePayer },
      });
      // The transaction names who pays its fee, so no other relayer can send it.
      const refusal = await this.#relayers.relay({
        key: id,
        network,
        first: facilitator,
        only: true,
        prepare: asPayment,
      });
      return refusal && whileOpen(refusal, network, (detail as RouteDetail).lacks);
    }
    const wire = await prepare(node, withdrawal, dispatch);
    try {
      await node.send(wire);
      return undefined;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return { problem: `${node.name} refuses it. The wallet may be short of SOL, or one of the two accounts frozen.` };
    }
  }
}
