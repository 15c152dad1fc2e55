import { once } from "node:events";
import { seedHistory } from "../../rig/history.js";
import { interleave, reportRate, richOwner, timed } from "../measure.js";

const PAYMENTS = 50_000;

/** `purser receipts` writing out every payment, from the command's start to its end. */
export async function exporting({ chain }) {
  const owner = await richOwner(chain);
  try {
    // A real history lies behind the chain's newest block, and this chain begins at 0.
    await seedHistory(owner.dataDir, PAYMENTS, { payer: owner.address.toLowerCase(), block: -2 - PAYMENTS });
    await owner.agent();
    const exportWith = (option) => async () => {
      const [code] = await once(owner.spawn(["receipts", option], { stdio: ["ignore", "ignore", "inherit"] }), "exit");
      if (code !== 0) throw new Error(`purser receipts ${option} failed`);
    };
    const ms = await interleave({ csv: () => timed(exportWith("--csv")), json: () => timed(exportWith("--all")) }, 3);
    reportRate("Export as CSV", (1000 * PAYMENTS) / ms.csv, "payments a second", 15_000);
    reportRate("Export as JSON", (1000 * PAYMENTS) / ms.json, "payments a second");
  } finally {
    await owner.close();
  }
}
