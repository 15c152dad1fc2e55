import { parseArgs } from "node:util";
import { startChain } from "../rig/chain.js";
import { reportMachine, startIdleMerchant } from "./measure.js";
import { calls } from "./speed/calls.js";
import { desktop } from "./speed/desktop.js";
import { exporting } from "./speed/export.js";
import { features } from "./speed/features.js";
import { find } from "./speed/find.js";
import { history } from "./speed/history.js";
import { jobs } from "./speed/jobs.js";
import { launch } from "./speed/launch.js";
import { bridge, loads } from "./speed/loads.js";
import { memory } from "./speed/memory.js";
import { money } from "./speed/money.js";
import { rpc } from "./speed/rpc.js";
import { run } from "./speed/run.js";
import { sizes } from "./speed/sizes.js";
import { tokens } from "./speed/tokens.js";

/** docs/reference/performance.md gives the options and the method. */

const PARTS = {
  calls,
  jobs,
  sizes,
  export: exporting,
  features,
  money,
  launch,
  desktop,
  memory,
  loads,
  bridge,
  history,
  find,
  rpc,
  run,
  tokens,
};
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    receipts: { type: "string", default: "1000000" },
    payments: { type: "string", default: "100000" },
    arm: { type: "string" },
    "arm-tool": { type: "string", default: "paid_fetch" },
  },
});
const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${Object.keys(PARTS).join(", ")}.`);

const [chain, merchant] = await Promise.all([startChain(), startIdleMerchant()]);
const options = {
  receipts: Number(values.receipts),
  payments: Number(values.payments),
  arm: values.arm && { command: "sh", args: ["-c", `exec ${values.arm}`], env: process.env, tool: values["arm-tool"] },
};
reportMachine();
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
    await PARTS[name]({ chain, merchant, ...options });
    console.log();
  }
} finally {
  for (const part of [chain, merchant]) part.stop();
}
