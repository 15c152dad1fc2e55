import { TOKENS } from "../../money/catalog.ts";
import { type AbandonedHold, gatherEndings } from "../abandoned.ts";
import type { Rail } from "../rail.ts";
import type { Trace } from "./detail.ts";
import { History, isDead, isWhole, type Stretch } from "./history.ts";
import { accountOf } from "./movement.ts";
import { Nodes } from "./node.ts";

type Abandoned = AbandonedHold & { trace?: Trace };

/** By the observer's rules. */
export const readEndings: Rail["readEndings"] = (access, network, all) =>
  gatherEndings(new Nodes(access).all(network), all, async function* (node, holds) {
    await node.checkCluster();
    const [{ slot, height }, firstSlot] = await Promise.all([node.height(), node.firstSlot()]);
    for (const ofAccount of Map.groupBy(holds as Abandoned[], ({ payer, token }) => `${payer} ${token}`).values()) {
      const { payer: owner, token: mint } = ofAccount[0] as Abandoned;
      const token = TOKENS.find((one) => one.network === network && one.address === mint);
      if (!token) continue;
      const state = await node.state(owner, [token], slot);
      const history = new History(await accountOf(owner, token));
      const earliest = Math.min(...ofAccount.map(({ trace }) => trace?.since.slot ?? state.slot));
      let stretch: Stretch;
      do stretch = await history.read(node, earliest, state.slot);
      while (stretch.hasMore);
      const balance = state.balances.get(mint)?.balance ?? 0n;
      for (const hold of ofAccount) {
        const { nonce, trace } = hold;
        // Anyone can copy a memo, but only the wallet's key can take money out with it.
        if (stretch.movements.some((one) => one.nonce === nonce && one.change < 0n)) yield [hold, "settled"];
        else if (
          trace &&
          isDead(trace, height) &&
          trace.since.slot >= firstSlot &&
          isWhole(stretch, trace.since, balance)
        )
          yield [hold, "lapsed"];
      }
    }
  });
