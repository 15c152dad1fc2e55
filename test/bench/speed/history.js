import { once } from "node:events";
import { statSync } from "node:fs";
import { seedHistory } from "../../rig/history.js";
import { interleave, median, pay, report, reportRatio, richOwner, timed } from "../measure.js";
import { launchOnce } from "./launch.js";

const LONG_READS = {
  "an export": ["receipts", "--csv"],
  "a search": ["receipts", "--search", "in no receipt"],
  verify: ["verify"],
};

/** What a large ledger costs. */
export async function history({ chain, merchant, receipts }) {
  const owners = { empty: await richOwner(chain), small: await richOwner(chain), large: await richOwner(chain) };
  const size = receipts.toLocaleString("en");
  try {
    await seedHistory(owners.small.dataDir, 1000, { days: 365, payer: owners.small.address.toLowerCase() });
    await seedHistory(owners.large.dataDir, receipts, { days: 365, payer: owners.large.address.toLowerCase() });
    report(
      "Ledger on disk, for each receipt",
      statSync(owners.large.file("private/ledger.db")).size / receipts,
      "bytes",
    );

    const start = (owner) => async () => {
      const { statusMs } = await launchOnce({ env: owner.env }, { thenStatus: true });
      await owner.cli(["stop"]);
      return statusMs;
    };
    const startMs = await interleave({ empty: start(owners.empty), large: start(owners.large) }, 9, 2);
    reportRatio(`Start-up to a first result, ${size} / empty`, startMs.large, startMs.empty, "ms", { atMost: 1.2 });

    const [empty, small, large] = await Promise.all(Object.values(owners).map((owner) => owner.agent()));
    const look = (agent) => () => timed(() => agent.status().then(() => agent.receipts({ limit: 50 })));
    const lookMs = await interleave({ small: look(small), large: look(large) }, 100, 20);
    reportRatio(`Status and a page of receipts, ${size} / 1,000`, lookMs.large, lookMs.small, "ms", { atMost: 2 });

    const buy = (agent) => () => timed(() => pay(agent, merchant));
    const payMs = await interleave({ empty: buy(empty), large: buy(large) }, 1000, 500);
    reportRatio(`Paid call, ${size} / empty`, payMs.large, payMs.empty, "ms", { atMost: 1.2 });

    for (const [name, args] of Object.entries(LONG_READS)) {
      const { alone } = await interleave({ alone: buy(large) }, 300);
      const child = owners.large.spawn(args, { stdio: ["ignore", "ignore", "inherit"] });
      const tookMs = timed(() => once(child, "exit"));
      const during = [];
      while (child.exitCode === null) during.push(await buy(large)());
      if (child.exitCode !== 0) throw new Error(`purser ${args.join(" ")} failed`);
      reportRatio(`Paid call while ${name} runs / alone`, median(during), alone, "ms", { atMost: 2 });
      report(`  ${name} took`, (await tookMs) / 1000, "s");
    }
  } finally {
    await Promise.all(Object.values(owners).map((owner) => owner.close()));
  }
}
