import { spawn } from "node:child_process";
import { formatUnits } from "viem";
import { startRig } from "./rig/index.js";
import { createOwner, until } from "./rig/owner.js";

/** `npm start`: an agent buys two things on a local chain, and the second needs your click. */

const heading = (text) => console.log(`\n== ${text}`);

heading("Starting a local chain, the official x402 facilitator and a shop");
const rig = await startRig();
const owner = await createOwner(rig.chain);
const stop = async () => {
  await owner.close();
  rig.stop();
};
process.once("SIGINT", () => stop().then(() => process.exit(130)));

const balances = async () => {
  const show = async (address) => `${formatUnits(await rig.chain.balanceOf(address), 6)} USDC`;
  console.log(
    `On the chain: the wallet holds ${await show(owner.address)}, and the shop ${await show(rig.shop.payTo)}.`,
  );
};

try {
  console.log(`The data directory is ${owner.dataDir}. It is removed at the end, and all money is test money.`);
  await balances();
  const agent = await owner.agent({ name: "Demo agent" });
  const buy = async (path, reason) => {
    const result = await agent.fetch(rig.shop.url + path, { reason });
    console.log(`${result.outcome}: ${result.body ?? result.next}`);
    return result;
  };

  heading("The agent buys a $0.01 item, which needs no approval");
  await buy("/tides", "To plan when to leave the harbour");

  heading("The agent asks for a $0.25 item, which is above the $0.10 threshold");
  const forecast = ["/forecast", "To choose a day for the crossing"];
  if (process.platform === "linux" && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) {
    await buy(...forecast);
    console.log(
      "\nThere is no display here, so the tray cannot open and nobody can click Approve. The payment waits, and nothing moves:",
    );
    console.log((await agent.call("approve_pending", { action: "list" })).approvals);
  } else {
    const { default: electron } = await import("electron");
    const flags = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
    const tray = spawn(electron, [".", "--background", ...flags], {
      env: { ...process.env, PURSER_DATA_DIR: owner.dataDir },
      stdio: ["ignore", "ignore", "pipe"],
    });
    owner.onClose(() => tray.kill("SIGKILL"));
    let said = "";
    tray.stderr.on("data", (chunk) => {
      said += chunk;
    });
    await until(async () => {
      if (tray.exitCode !== null || tray.signalCode) throw new Error(`The tray did not start:\n${said}`);
      return (await owner.cli(["doctor", "--json"]))
        .json()
        .checks.some(({ name, status }) => name === "tray" && status === "ok");
    });
    console.log("Click Approve or Deny in the Purser window, at the top right of the screen.");
    let result;
    do result = await buy(...forecast);
    while (result.outcome === "approval_pending" && tray.exitCode === null);
  }

  heading("Receipts, once the chain has confirmed them");
  await until(async () => (await agent.status()).holds.length === 0);
  console.log((await owner.cli(["receipts"])).stdout);
  await balances();
} finally {
  await stop();
}
