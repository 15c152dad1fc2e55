import type { Address, Token } from "../../money/catalog.ts";
import type { ReservedPayment } from "../../payment/payment.ts";
import { SOLANA_BLOCKHASH_BLOCKS, SOLANA_HISTORY, SOLANA_IDLE_HISTORY_MS } from "../../system/limits.ts";
import type { Observation, Observer, PaymentQueries } from "../observer.ts";
import type { RailDeps } from "../rail.ts";
import { type Cursor, nextBlock, type Position, readCursor } from "./cursor.ts";
import { type AuthorizationDetail, type Lifetime, type SolanaHead, TRANSFER } from "./detail.ts";
import { History, isDead } from "./history.ts";
import { judge } from "./judge.ts";
import { accountOf } from "./movement.ts";
import type { Node, Nodes } from "./node.ts";
import { type Answer, watchToken } from "./token-watch.ts";

function detailOf({ reservation }: ReservedPayment): AuthorizationDetail {
  return reservation.detail as AuthorizationDetail;
}

/** The payments that can no longer land, and a final slot by which that was so. It asks nothing while all are young. */
async function findDead(
  node: Node,
  held: ReservedPayment[],
  newest: Lifetime,
): Promise<{ dead: ReservedPayment[]; slot: number }> {
  const newestHeight = newest.lastValidBlockHeight - SOLANA_BLOCKHASH_BLOCKS;
  if (!held.some((payment) => isDead(detailOf(payment), newestHeight))) return { dead: [], slot: 0 };
  const { slot, height } = await node.height();
  return { dead: held.filter((payment) => isDead(detailOf(payment), height)), slot };
}

export function createObserver(deps: RailDeps, nodes: Nodes, network: string, payer: Address): Observer {
  const histories = new Map<string, History>();
  let idleReadAt = deps.clock.monotonic();

  async function historyOf(token: Token): Promise<History> {
    const history = histories.get(token.address) ?? new History(await accountOf(payer, token));
    histories.set(token.address, history);
    return history;
  }

  async function pass(node: Node, payments: PaymentQueries, last: Cursor): Promise<Observation> {
    const held = payments.expiringBefore(network, payer, TRANSFER, Number.MAX_SAFE_INTEGER, SOLANA_HISTORY.mostHolds);
    const named = [...held.map(({ offer }) => offer.token), ...deps.tokens().filter((one) => one.network === network)];
    const tokens = [...new Map(named.map((token) => [token.address, token])).values()];
    const [lifetime, first] = await Promise.all([node.lifetime(), node.state(payer, tokens)]);
    const { dead, slot: deadBy } = await findDead(node, held, lifetime);
    const state = first.slot >= deadBy ? first : await node.state(payer, tokens, deadBy);
    // A payment and a deposit of the same amount would leave no trace in the balance, if both had been pruned.
    const firstSlot = dead.length > 0 ? await node.firstSlot() : 0;
    const expired = dead.filter((payment) => detailOf(payment).since.slot >= firstSlot);
    // The history is read now and then though the balance is the same, since a deposit can make up for a theft.
    const isDue = deps.clock.monotonic() - idleReadAt >= SOLANA_IDLE_HISTORY_MS * tokens.length;
    if (isDue) idleReadAt = deps.clock.monotonic();

    const cursor: Cursor = { positions: {}, unread: last.unread };
    const answers: Answer[] = [];
    for (const token of tokens) {
      const inToken = ({ offer }: ReservedPayment): boolean => offer.token.address === token.address;
      const now = { slot: state.slot, balance: String(state.balances.get(token.address)?.balance) };
      const from: Position = last.positions[token.address] ?? now;
      cursor.positions[token.address] = from;
      const isQuiet = !isDue && from.balance === now.balance && from.doubtedAt === undefined && !held.some(inToken);
      // One of an endpoint's backends may be behind another.
      if (isQuiet || now.slot < from.slot) continue;
      const answer = await watchToken({
        node,
        history: await historyOf(token),
        payments,
        withdrawals: () => deps.withdrawals(network, payer),
        from,
        now,
        held: held.filter(inToken),
        expired: expired.filter(inToken),
      });
      answers.push(answer);
      cursor.positions[token.address] = answer.position;
      cursor.unread = answer.unread ?? cursor.unread;
    }
    if (expired.length < dead.length || answers.some(({ isLacking }) => isLacking)) nodes.demote(network, node);

    const hasMore = answers.some(({ stretch }) => stretch.hasMore);
    const head: SolanaHead = { timestamp: state.timestamp, slot: state.slot, lifetime };
    const scans = answers.map((answer) => answer.scan);
    return {
      cursor: JSON.stringify(cursor),
      judge: (now) => judge(scans, state, payments, now),
      view: {
        head,
        balances: state.balances,
        logsProblem: answers.find(({ stretch }) => stretch.problem !== null)?.stretch.problem ?? null,
        catchingUp: hasMore && dead.length > 0,
        unread: cursor.unread,
      },
      isBusy: hasMore || answers.some(({ position }) => position.doubtedAt !== undefined),
      async *backlog() {},
    };
  }

  return {
    observe: (payments, cursor) => nodes.onAny(network, (node) => pass(node, payments, readCursor(cursor))),
    nextBlock,
  };
}
