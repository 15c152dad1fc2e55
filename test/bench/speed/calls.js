import { join } from "node:path";
import { connectAgent } from "../../rig/owner.js";
import { interleave, nextUrl, rate, reportRatio, richOwner, timed } from "../measure.js";
import { waysIn } from "./ways-in.js";

const FLOOR = "Floor (MCP SDK alone)";
const OFFICIAL_OVER_MCP = {
  args: [join(import.meta.dirname, "../official-over-mcp.js")],
  env: process.env,
  tool: "paid_fetch",
};

/** A paid call through each way in, alone and 32 at a time, against the official client in this process. */
export async function calls({ chain, merchant, arm }) {
  const owner = await richOwner(chain);
  const { ways } = await waysIn(owner);
  for (const [name, server] of Object.entries({ [FLOOR]: OFFICIAL_OVER_MCP, ...(arm && { "The other arm": arm }) })) {
    const other = await connectAgent(server);
    owner.onClose(other.close);
    ways[name] = async (url) => {
      const result = JSON.stringify(await other.raw(server.tool, { url }));
      if (!/ok\\*":true/.test(result)) throw new Error(`${name} did not get the content: ${result}`);
    };
  }
  const each = (measure) =>
    Object.fromEntries(Object.entries(ways).map(([name, buy]) => [name, () => measure(() => buy(nextUrl(merchant)))]));
  try {
    const alone = await interleave(each(timed), 1000, 500);
    const together = await interleave(
      each(async (call) => (1000 * 320) / (await rate(call, 320, 32))),
      15,
      2,
    );
    for (const name of Object.keys(ways).slice(1)) {
      const [forOne, forMany] = name === FLOOR ? [] : [{ atMost: 1.7 }, { atMost: 1.1 }];
      reportRatio(`${name}: paid call / official`, alone[name], alone.official, "ms", forOne);
      reportRatio(`${name}: 320 calls, 32 at once / official`, together[name], together.official, "ms", forMany);
    }
    reportRatio("/pay/: paid call / library", alone["/pay/"], alone.Library, "ms");
    reportRatio("/pay/: 320 calls, 32 at once / library", together["/pay/"], together.Library, "ms");
  } finally {
    await owner.close();
  }
}
