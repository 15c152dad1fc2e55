import { spawn } from "node:child_process";
import { once } from "node:events";
import { formatUnits } from "viem";
import { startRig } from "./rig/index.js";
import { createOwner, RELAY, until } from "./rig/owner.js";

/** `npm start`: an agent buys two things on a local chain, and the second needs your click. It then asks for a budget, and the app stays open. */

const heading = (text) => console.log(`\n== ${text}`);

heading("Starting a local chain, the official x402 facilitator and a shop");
const rig = await startRig();
const owner = await createOwner(rig.chain, { funds: 50, env: { PURSER_TEST_MODE: "1" } });
let stopping;
const stop = () => (stopping ??= owner.close().then(() => rig.stop()));
// npm passes Ctrl-C on, so it may come twice.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop().then(() => process.exit(130)));

const balances = async () => {
  const show = async (address) => `${formatUnits(await rig.chain.balanceOf(address), 6)} USDC`;
  console.log(
    `On the chain: the wallet holds ${await show(owner.address)}, and the shop ${await show(rig.shop.payTo)}.`,
  );
};

function showClientConfiguration() {
  heading("To try an agent of your own, add this to its MCP client");
  const env = { PURSER_DATA_DIR: owner.dataDir, PURSER_TEST_MODE: "1" };
  console.log(
    JSON.stringify({ mcpServers: { "purser-demo": { command: process.execPath, args: [RELAY], env } } }, null, 2),
  );
  console.log(`Then ask it to fetch ${rig.shop.url}/tides ($0.01) or ${rig.shop.url}/forecast ($0.25).`);
  console.log("It works until you end this demo with Ctrl-C.");
}

async function runJob(agent, isTrayOpen) {
  heading("The agent asks for a $3.00 budget, for 20 lookups at $0.15");
  console.log("Answer in the Purser window. You can change the figures first.");
  const job = { usd: 3, hosts: [new URL(rig.shop.url).hostname], maxPriceUsd: 0.15, reason: "To compare 20 harbours" };
  let answer;
  do answer = await agent.call("request_budget", job);
  while (answer.outcome === "approval_pending" && isTrayOpen());
  console.log(`${answer.outcome}: ${answer.next}`);
  if (answer.outcome !== "granted") return;
  const { amountUsd, maxPriceUsd } = answer.grant;
  const lookups = maxPriceUsd < 0.15 ? 0 : Math.min(20, Math.floor(Math.round(amountUsd * 100) / 15));
  let bought = 0;
  for (; bought < lookups; bought++) {
    const { outcome } = await agent.fetch(`${rig.shop.url}/item?usd=0.15&harbour=${bought + 1}`);
    if (outcome !== "paid_delivered") break;
  }
  console.log(`It bought ${bought} of 20 under the budget. They are on the dashboard's Receipts page.`);
}

try {
  let tray;
  const isTrayOpen = () => tray.exitCode === null && !tray.signalCode;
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
    tray = spawn(electron, [".", ...flags], {
      env: { ...process.env, PURSER_DATA_DIR: owner.dataDir },
      stdio: ["ignore", "ignore", "pipe"],
    });
    owner.onClose(() => tray.kill("SIGKILL"));
    let said = "";
    tray.stderr.on("data", (chunk) => {
      said += chunk;
    });
    await until(async () => {
      if (!isTrayOpen()) throw new Error(`The tray did not start:\n${said}`);
      return (await owner.cli(["doctor", "--json"]))
        .json()
        .checks.some(({ name, status }) => name === "tray" && status === "ok");
    });
    console.log("Click Approve or Deny in the Purser window, at the top right of the screen.");
    let result;
    do result = await buy(...forecast);
    while (result.outcome === "approval_pending" && isTrayOpen());
  }

  heading("Receipts, once the chain has confirmed them");
  await until(async () => (await agent.status()).holds.length === 0);
  console.log((await owner.cli(["receipts"])).stdout);
  await balances();

  if (tray) {
    showClientConfiguration();
    await runJob(agent, isTrayOpen);
    console.log("\nThe app and the shop stay open. Press Ctrl-C to end the demo.");
    await once(process, "SIGINT");
  }
} catch (error) {
  // Ctrl-C also ends the programs that a call was waiting for.
  if (!stopping) throw error;
} finally {
  await stop();
}
