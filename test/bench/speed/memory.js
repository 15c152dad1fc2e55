import { setTimeout as sleep } from "node:timers/promises";
import { pay, rate, report, residentMiB, richOwner } from "../measure.js";

/** The core's memory during a large download, and over many payments. */
export async function memory({ chain, merchant, payments }) {
  const owner = await richOwner(chain, { timeouts: { callSeconds: 300 } });
  try {
    const agent = await owner.agent();
    await pay(agent, merchant);
    const used = () => residentMiB(owner.corePids().at(-1));
    report("Core's memory before a 1 GiB download", used(), "MiB");
    let [peak, result] = [0, undefined];
    agent.fetch(`${merchant.url}/file?mib=1024`, {}, { timeout: 300_000 }).then((answer) => (result = answer));
    for (; !result; await sleep(50)) peak = Math.max(peak, used());
    if (result.bodyBytes !== 2 ** 30) throw new Error(JSON.stringify(result));
    report("  at its peak during it", peak, "MiB");

    for (let tenth = 1; tenth <= 10; tenth++) {
      const perSecond = await rate(() => pay(agent, merchant), payments / 10, 32);
      report(
        `  after ${((tenth * payments) / 10).toLocaleString("en")} payments (${Math.round(perSecond)} a second)`,
        used(),
        "MiB",
      );
    }
  } finally {
    await owner.close();
  }
}
