import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OUTCOME, startBase } from "../rig/money-story.js";
import { PASSPHRASE } from "../rig/owner.js";
import { startRelayers } from "../rig/relayers.js";
import { test, usdc } from "./fixtures.js";

test("on a server and with no ETH, $20 goes in, pays, survives a theft and a lost machine, and comes out", async ({
  newOwner,
  onTestFinished,
  expect,
}) => {
  const base = await startBase(onTestFinished);
  async function newServer() {
    const owner = await newOwner({
      key: null,
      env: { ...base.env, DBUS_SESSION_BUS_ADDRESS: "unix:path=/nonexistent" },
    });
    await startRelayers(owner, [base.facilitator]);
    writeFileSync(join(owner.home, "passphrase"), PASSPHRASE);
    async function run(line) {
      const result = await owner.cli(line.split(" "));
      expect(result, line).toMatchObject({ code: 0 });
      return result;
    }
    const nameKey = (name) => Object.assign(owner.env, { PURSER_KEY_FILE: join(owner.home, name) });
    return { ...owner, run, nameKey, asOwner: (line) => run(`${line} --passphrase-file passphrase`) };
  }
  const [old, fresh] = [await newServer(), await newServer()];
  const says = (server, line, text) =>
    expect.poll(async () => (await server.run(line)).stdout, { timeout: 60_000, interval: 500 }).toContain(text);

  await old.asOwner("wallet create --key-file first.key");
  old.nameKey("first.key");
  await old.asOwner("wallet enable base --yes");
  const [, first] = /send USDC on Base to (0x\w+)/.exec((await old.run("wallet show")).stdout);
  await base.chain.mint(first, usdc(20));
  await says(old, "wallet show", "20 USDC on Base");
  await old.run(`fetch ${base.shop.url}/item?usd=0.03`);
  await old.asOwner("backup first.age --with-keys --yes");

  await base.steal(readFileSync(old.env.PURSER_KEY_FILE, "utf8").trim(), 5);
  await says(old, "status", `5 USDC on Base to ${base.thief.toLowerCase()}`);
  expect((await old.run("wallet show")).stdout).toContain("Send nothing yet");
  const replaced = await old.asOwner("wallet replace --key-file second.key --relayer payai --yes --json");
  old.nameKey("second.key");
  expect((await old.run("status")).stdout).toContain("stale");
  await old.asOwner("backup second.age --with-keys --yes");
  await old.killCore();

  rmSync(fresh.file("config.json"));
  copyFileSync(join(old.home, "second.age"), join(fresh.home, "second.age"));
  await fresh.asOwner("restore second.age --key-file wallet.key --yes");
  fresh.nameKey("wallet.key");
  await fresh.asOwner(`wallet withdraw --to ${base.exchange} --amount all --yes`);
  expect(await base.outcome([first, replaced.json().address])).toEqual(OUTCOME);

  const statement = async () => (await fresh.run("statement --json")).json().sections;
  await expect.poll(statement, { timeout: 60_000, interval: 1000 }).toMatchObject([
    {
      networkName: "Base",
      opening: { amount: "0.00" },
      lines: [
        { kind: "deposit", amount: "20.00" },
        { kind: "payments", amount: "-0.03" },
        { kind: "loss", amount: "-5.00", party: base.thief },
        { kind: "withdrawal", amount: "-14.97", party: base.exchange },
      ],
      closing: { amount: "0.00" },
    },
  ]);
}, 400_000);
