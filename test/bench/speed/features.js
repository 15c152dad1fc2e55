import { startRig } from "../../rig/index.js";
import { createOwner, usdc } from "../../rig/owner.js";
import { connectBridge, startPaidMcp } from "../../rig/paid-mcp.js";
import { RAILS, startFront } from "../../rig/rails.js";
import { startSignInShop } from "../../rig/sign-in-shop.js";
import { interleave, report, richOwner, timed, WIDE_CAPS } from "../measure.js";

const typical = async (work) => (await interleave({ own: () => timed(work) }, 40, 20)).own;

async function expecting(outcome, call) {
  const result = await call;
  if (result.outcome !== outcome) throw new Error(JSON.stringify(result));
}

/** The invoice is the real merchant's. The payment is taken on trust, or the chain's time would hide Purser's. */
async function rail(name) {
  const { chain, item, stop, accountOf } = await RAILS[name]();
  const [owner, front] = [await createOwner(chain, { funds: 0, policy: WIDE_CAPS }), await startFront(item)];
  try {
    await chain.mint(accountOf?.(owner.key) ?? owner.address, usdc(10));
    front.onPaid = (_, response) => response.end("ok");
    const agent = await owner.agent({ full: false });
    report(`A paid call on ${name}`, await typical(() => expecting("paid_delivered", agent.fetch(front.url))), "ms");
  } finally {
    await owner.close();
    front.stop();
    stop();
  }
}

/** What has no counterpart in the official client, against real merchants in this process. */
export async function features() {
  for (const name of Object.keys(RAILS)) await rail(name);
  const rig = await startRig();
  const owner = await richOwner(rig.chain);
  try {
    const [agent, shop] = [await owner.agent(), await startSignInShop(rig, owner)];
    const article = `${shop.url}/articles/one`;
    await expecting("paid_delivered", agent.fetch(article));
    report("A call that signs in", await typical(() => expecting("free", agent.fetch(article))), "ms");

    const server = await startPaidMcp(rig, "x402", { json: true });
    owner.onClose(server.stop);
    const { call, client } = await connectBridge(owner, server.url);
    async function paidTool() {
      if ((await call())._meta["purser/payment"].charged !== "yes") throw new Error("The tool was not paid for");
    }
    report("The bridge: listing a server's tools", await typical(() => client.listTools()), "ms");
    report("The bridge: a paid tool, settled on the chain", await typical(paidTool), "ms");
    report(
      "  beside paid_fetch, settled on the chain",
      await typical(() => expecting("paid_delivered", agent.fetch(`${rig.shop.url}/tides`))),
      "ms",
    );
  } finally {
    await owner.close();
    rig.stop();
  }
}
