import { connectAgent } from "../../rig/owner.js";
import { interleave, nextUrl, pay, rate, reportRatio, richOwner, timed } from "../measure.js";
import { createOfficialFetch } from "../official-fetch.js";

/** A paid call, alone and 32 at a time, against the official client in this process. */
export async function calls({ chain, merchant, arm }) {
  const officialFetch = createOfficialFetch();
  const owner = await richOwner(chain);
  const [agent, other] = [await owner.agent(), arm && (await connectAgent(arm))];
  const arms = {
    async official() {
      const response = await officialFetch(nextUrl(merchant));
      if (!(await response.json()).ok) throw new Error(`The official client got HTTP ${response.status}`);
    },
    Purser: () => pay(agent, merchant),
    ...(other && {
      async "The other arm"() {
        const result = JSON.stringify(await other.raw(arm.tool, { url: nextUrl(merchant) }));
        if (!/ok\\*":true/.test(result)) throw new Error(`The other arm did not get the content: ${result}`);
      },
    }),
  };
  const each = (measure) => Object.fromEntries(Object.entries(arms).map(([name, call]) => [name, () => measure(call)]));
  try {
    const latency = await interleave(each(timed), 1500, 500);
    const rates = await interleave(
      each((call) => rate(call, 640, 32)),
      21,
      2,
    );
    for (const name of Object.keys(arms).slice(1)) {
      reportRatio(`${name}: paid call, p50 / official`, latency[name], latency.official, "ms", { atMost: 2.5 });
      reportRatio(`${name}: payments a second, 32 at once / official`, rates[name], rates.official, "a second", {
        atLeast: 0.8,
      });
    }
  } finally {
    await Promise.all([owner.close(), other?.close()]);
  }
}
