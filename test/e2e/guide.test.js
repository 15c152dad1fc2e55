import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { privateKeyToAddress } from "viem/accounts";
import { DEFAULT_POLICY_TEXT } from "../../src-core/policy/schema.ts";
import { startChain } from "../rig/chain.js";
import { startFacilitator } from "../rig/facilitator.js";
import { examplesIn, flowed, openTerminal, patternOf } from "../rig/guide.js";
import { listen } from "../rig/listen.js";
import { needs } from "../rig/needs.js";
import { ROOT } from "../rig/owner.js";
import { startRelayers } from "../rig/relayers.js";
import { randomAddress } from "../rig/shop.js";
import { test, until, usdc } from "./fixtures.js";

const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

/** test/package/tarball.test.js packs and installs the package, which takes minutes and a registry. */
const INSTALL = `npm ci\nnpm pack\nnpm install --global ./purser-${version}.tgz\n`;

const addressIn = (machine, keyFile) => privateKeyToAddress(readFileSync(join(machine.home, keyFile), "utf8").trim());

async function freePort() {
  const { port, stop } = await listen(createServer());
  stop();
  return port;
}

test("each example in the guide does what the guide says, in order", async ({
  rig: { chain: sepolia, shop, facilitator },
  newOwner,
  newInternet,
  onTestFinished,
  expect,
}) => {
  needs("unix");
  needs("debian");
  const base = await startChain({ chainId: 8453 });
  const baseFacilitator = await startFacilitator(base);
  onTestFinished(() => [baseFacilitator.stop(), base.stop()]);
  const internet = await newInternet({ chains: [sepolia, base] });
  const yourAddress = randomAddress();

  const STAND_INS = [
    ["https://api.example.com", `http://localhost:${shop.port}`],
    ["api.example.com", `localhost:${shop.port}`],
    ["api.example.com", "localhost"],
    ["127.0.0.1:4020", `127.0.0.1:${await freePort()}`],
    ["0xYourAddress", yourAddress],
  ];
  const local = (text) => STAND_INS.reduce((text, [shown, real]) => text.replaceAll(shown, real), text);
  const asShown = (text) => STAND_INS.reduce((text, [shown, real]) => text.replaceAll(real, shown), text);

  async function newMachine() {
    const owner = await newOwner({ key: null, folder: ".purser", env: internet.env });
    await startRelayers(owner, [facilitator, baseFacilitator]);
    rmSync(owner.file("config.json"));
    return { ...owner, type: openTerminal(owner) };
  }
  let machine = await newMachine();
  const policy = () => JSON.parse(readFileSync(machine.file("config.json"), "utf8"));
  const changePolicy = (keys) => writeFileSync(machine.file("config.json"), JSON.stringify({ ...policy(), ...keys }));
  // The shop is on loopback.
  writeFileSync(
    machine.file("config.json"),
    JSON.stringify({ ...JSON.parse(DEFAULT_POLICY_TEXT), allowPrivateTargets: true }),
  );
  const wallet = () => addressIn(machine, "wallet.key");
  const status = async () => JSON.parse((await machine.type("purser status --json")).screen);

  const skipAhead = () => Promise.all([sepolia, base].map(({ client }) => client.increaseTime({ seconds: 2 })));

  async function buyAsModel(shown) {
    const agent = await machine.agent({ full: false });
    const matching = (value) => (typeof value === "string" ? expect.stringMatching(patternOf(value)) : value);
    const fields = Object.entries(shown).map(([name, value]) => [name, matching(value)]);
    expect(await agent.fetch(local("https://api.example.com/tides"))).toEqual(Object.fromEntries(fields));
    await agent.close();
  }

  async function buyUnderGrant({ reason, ...terms }) {
    const [agent, tray] = [await machine.agent(), await machine.tray()];
    const asking = agent.call("request_budget", { reason, ...terms });
    const { grantId } = await until(async () => (await tray.call("state")).grantRequests[0]);
    await tray.call("approveGrant", { id: grantId, terms });
    expect(await asking).toMatchObject({ outcome: "granted" });
    const aboveThreshold = await agent.fetch(local("https://api.example.com/forecast"));
    expect(aboveThreshold).toMatchObject({ outcome: "paid_delivered" });
    await Promise.all([agent.close(), tray.close()]);
  }

  /** What the guide's sentences say of an example, in the guide's order. Every other example must succeed and pay nothing. */
  const steps = [
    {
      at: /^purser connect/,
      after: () => expect(readFileSync(join(machine.home, ".claude.json"), "utf8")).toContain("purser"),
    },
    { at: /^purser wallet show/, after: () => sepolia.mint(wallet(), usdc(10)) },
    { at: /^purser fetch .*tides/, pays: 0.01 },
    { at: /^purser receipts/, before: () => until(async () => (await status()).holds.length === 0) },
    { at: /"outcome"/, run: buyAsModel, pays: 0.01 },
    { at: /^purser backup/, after: () => base.mint(wallet(), usdc(20)) },
    { at: /^PURSER_AGENT=tide-bot/, exitsWith: 3 },
    { at: /"hosts"/, run: buyUnderGrant, pays: 0.25 },
    { at: /^purser pause/, after: async () => expect(await status()).toMatchObject({ paused: true }) },
    { at: /^node .*tides$/, pays: 0.01 },
    { at: /monday-tides$/, pays: 0.01 },
    { at: /^purser run/, pays: 0.01 },
    { at: /^curl .*tides$/, pays: 0.01 },
    {
      at: /^purser restore/,
      waitsForChain: true,
      async before() {
        const old = machine;
        machine = await newMachine();
        copyFileSync(join(old.home, "purser.age"), join(machine.home, "purser.age"));
      },
    },
    { at: /^purser resume/, after: async () => expect(await status()).toMatchObject({ paused: false }) },
    {
      at: /^purser wallet withdraw/,
      waitsForChain: true,
      after: async () => expect(await base.balanceOf(yourAddress)).toBe(usdc(5)),
    },
    {
      at: /^purser wallet replace/,
      waitsForChain: true,
      after: async () => expect(await base.balanceOf(addressIn(machine, "new.key"))).toBe(usdc(15)),
    },
  ];

  /** How a reader follows each kind of block. A `json` block is a tool's input or result, which its step has to `run`. */
  const follow = {
    sh: ({ text }) => expect(text).toBe(INSTALL),
    js: ({ text }) => writeFileSync(join(machine.home, /^\/\/ (\S+)\n/.exec(text)[1]), local(text)),
    jsonc: ({ text }) => changePolicy(JSON.parse(text.replace("// ~/.purser/config.json\n", ""))),

    async console({ text, shown }, { exitsWith = 0, waitsForChain }) {
      const hurry = waitsForChain && setInterval(skipAhead, 500);
      const { code, screen } = await machine.type(local(text)).finally(() => clearInterval(hurry));
      expect(flowed(asShown(screen)), text).toMatch(patternOf(shown));
      expect(code, text).toBe(exitsWith);
    },
  };

  let paid = 0n;
  for (const example of examplesIn("docs/guide.md")) {
    const step = steps[0]?.at.test(example.text) ? steps.shift() : {};
    const run = step.run ? () => step.run(JSON.parse(local(example.text))) : follow[example.language];
    expect(run, `Nothing runs this example: ${example.text}`).toBeDefined();
    await step.before?.();
    await run(example, step);
    await step.after?.();
    paid += usdc(step.pays ?? 0);
    expect(await sepolia.balanceOf(shop.payTo), `What the merchant has after: ${example.text}`).toBe(paid);
  }
  expect(steps).toEqual([]);
});

test("the README's example is one of the guide's", ({ expect }) => {
  const commands = examplesIn("README.md").filter(({ language }) => language === "console");
  expect(commands).not.toEqual([]);
  expect(examplesIn("docs/guide.md")).toEqual(expect.arrayContaining(commands));
});
