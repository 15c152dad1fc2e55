import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeEach, describe } from "vitest";
import { needs } from "../rig/needs.js";
import { CLI, ROOT } from "../rig/owner.js";
import { test, usdc } from "./purchases.js";

beforeEach(() => needs("unix"));

const LIBRARY = `import { wrapFetchWithPayment } from ${JSON.stringify(pathToFileURL(join(ROOT, "dist/index.js")).href)};
  await wrapFetchWithPayment(null, { agent: "app" })(process.argv[1]).then((paid) => paid.text());`;

/** The environment that a command has under a run with these flags. */
async function inside(owner, flags) {
  const { stdout } = await owner.cli(["run", ...flags, "--", process.execPath, "-p", "JSON.stringify(process.env)"]);
  const { PURSER_RUN, PURSER_AGENT = "" } = JSON.parse(stdout);
  return { PURSER_RUN, PURSER_AGENT };
}

/** Tries to buy through each of Purser's own ways in, from under a run, and gives the code of each receipt. */
async function denyCodesUnder(owner, flags, url) {
  const script = `$NODE $CLI run -- curl -s ${url}/run; PURSER_AGENT=other $NODE $CLI fetch ${url}/fetch
    $NODE --input-type=module -e "$LIBRARY" ${url}/library`;
  await owner.cli(["run", ...flags, "--", "sh", "-c", script], { env: { NODE: process.execPath, CLI, LIBRARY } });
  const agent = await owner.agent({ env: { ...(await inside(owner, flags)), PURSER_AGENT: "Claude Code" } });
  await agent.fetch(`${url}/mcp`);
  const { receipts } = (await owner.cli(["receipts", "--json"])).json();
  return Object.fromEntries(receipts.map((receipt) => [new URL(receipt.url).pathname.slice(1), receipt.denyCode]));
}

const everyWay = (code) => ({ run: code, fetch: code, library: code, mcp: code });

describe.concurrent("what is started under `purser run`", () => {
  test("pays only the run's hosts", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null });
    expect(await denyCodesUnder(owner, ["--host", "api.example.com"], url)).toEqual(everyWay("host_not_allowlisted"));
    const { host } = new URL(url);
    const widened = ["run", "--host", host, "--", "curl", "-s", url];
    await owner.cli(widened, { env: await inside(owner, ["--host", "api.example.com"]) });
    expect(await owner.paid()).toBe(0n);
    expect((await owner.cli(["fetch", url], { env: await inside(owner, ["--host", host]) })).stdout).toBe("sale 1");
  });

  test("pays as the run's agent, under that agent's cap", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null, policy: { agents: { run: { dailyUsd: 0.01 } } } });
    const env = await inside(owner, []);
    expect((await owner.cli(["fetch", `${url}/run`], { env })).stdout).toBe("sale 1");
    const { run: _, ...others } = everyWay("budget_exhausted:agent");
    expect(await denyCodesUnder(owner, [], url)).toMatchObject(others);
    const renamed = await owner.cli(["run", "--agent", "other", "--", "curl", "-s", url], { env });
    expect([renamed.code, renamed.stderr]).toEqual([2, expect.stringContaining("--agent cannot change")]);
    expect(await owner.paid()).toBe(usdc(0.01));
  });

  test("does not shed the limits of its own name", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null, policy: { agents: { scout: { dailyUsd: 0.01 } } } });
    const fetchAsScout = async (flags) => {
      const env = { ...(await inside(owner, flags)), PURSER_AGENT: "scout" };
      return (await owner.cli(["fetch", url, "--json"], { env })).json();
    };
    expect(await fetchAsScout([])).toMatchObject({ denyCode: "agent_conflict", charged: "no" });
    expect(await fetchAsScout(["--agent", "Scout"])).toMatchObject({ outcome: "paid_delivered" });
  });

  test("cannot serve HTTP, whose callers no run binds", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const { code, stderr } = await owner.cli(["serve", "--http", "0"], { env: await inside(owner, []) });
    expect([code, stderr]).toEqual([1, expect.stringContaining("outside `purser run`")]);
  });
});
