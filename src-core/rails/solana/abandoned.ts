import { TOKENS } from "../../money/catalog.ts";
import type { AbandonedHold, HoldEnding } from "../abandoned.ts";
import { EndpointsFailed } from "../failover.ts";
import type { ChainAccess } from "../rail.ts";
import { RpcError } from "../rpc-error.ts";
import type { Trace } from "./detail.ts";
import { History, isDead, isWhole, type Stretch } from "./history.ts";
import { accountOf } from "./movement.ts";
import { type Node, Nodes } from "./node.ts";

type Abandoned = AbandonedHold & { trace?: Trace };

/** Notes the endings that one endpoint proves. False if a hold is dead and its history was not enough to say how it ended. */
async function noteEndings(
  node: Node,
  network: string,
  holds: Abandoned[],
  endings: Map<Abandoned, HoldEnding>,
): Promise<boolean> {
  const [{ slot, height }, firstSlot] = await Promise.all([node.height(), node.firstSlot()]);
  let isEnough = true;
  for (const ofAccount of Map.groupBy(holds, ({ payer, token }) => `${payer} ${token}`).values()) {
    const { payer: owner, token: mint } = ofAccount[0] as Abandoned;
    const token = TOKENS.find((one) => one.network === network && one.address === mint);
    if (!token) continue;
    const state = await node.state(owner, [token], slot);
    const history = new History(await accountOf(owner, token));
    const earliest = Math.min(...ofAccount.map(({ trace }) => trace?.since.slot ?? state.slot));
    let stretch: Stretch;
    do stretch = await history.read(node, earliest, state.slot);
    while (stretch.hasMore);
    for (const hold of ofAccount) {
      const { nonce, trace } = hold;
      // Anyone can copy a memo, but only the wallet's key can take money out with it.
      if (stretch.movements.some((one) => one.nonce === nonce && one.change < 0n)) endings.set(hold, "settled");
      else if (!trace || !isDead(trace, height)) continue;
      else if (trace.since.slot >= firstSlot && isWhole(stretch, trace.since, state.balances.get(mint)?.balance ?? 0n))
        endings.set(hold, "lapsed");
      else isEnough = false;
    }
  }
  return isEnough;
}

/** By the observer's rules. What one endpoint leaves undecided, the next is asked. */
export async function readEndings(access: ChainAccess, network: string, given: AbandonedHold[]): Promise<HoldEnding[]> {
  const holds = given as Abandoned[];
  const endings = new Map<Abandoned, HoldEnding>();
  let wasRead = false;
  async function askAboutRest(node: Node): Promise<void> {
    const rest = holds.filter((hold) => !endings.has(hold));
    const isEnough = await noteEndings(node, network, rest, endings);
    wasRead = true;
    if (!isEnough) throw new RpcError("refused", "has no whole history");
  }
  try {
    await new Nodes(access).onAny(network, askAboutRest);
  } catch (error) {
    if (!(wasRead && error instanceof EndpointsFailed)) throw error;
  }
  return holds.map((hold) => endings.get(hold));
}
