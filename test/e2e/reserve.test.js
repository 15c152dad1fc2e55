import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { toHex } from "viem";
import { english, generateMnemonic, mnemonicToAccount } from "viem/accounts";
import { describe } from "vitest";
import { unpack } from "../../src-core/ledger/pack.ts";
import { PASSPHRASE } from "../rig/owner.js";
import { startRelayers } from "../rig/relayers.js";
import { createReserve, newAddress, withPhrase } from "../rig/reserve.js";
import { atTerminal } from "../rig/terminal.js";
import { test as base, finished, until, usdc } from "./fixtures.js";

const ALL_DOWN = { payai: "is down", dexter: "is down", "x402.org": "is down" };

const test = base.extend({
  setUp: ({ rig, newOwner, newInternet }, use) =>
    use(async ({ wallet = 0, ...options } = {}) => {
      // The search for a lost deposit asks every network's public endpoint, and this refuses them all.
      const { env } = await newInternet();
      const owner = await newOwner({ env, funds: wallet, policy: { approval: { thresholdUsd: 1 } } });
      const relayers = await startRelayers(owner, [rig.facilitator]);
      return { owner, relayers, reserve: await createReserve(owner, rig.chain, options) };
    }),
});

/** As any account that has gas would. */
const sendByHand = ({ client, operator }, call) =>
  client.sendTransaction({ ...call, account: operator, gas: 300_000n });

describe.concurrent("a reserve", () => {
  test("gives waiting payments one draw a day, and a quote none", async ({ setUp, newMerchant, rig, expect }) => {
    const { owner, reserve, relayers } = await setUp();
    const [agent, merchant] = await Promise.all([owner.agent(), newMerchant({ usd: "0.2" })]);
    expect(reserve.address).toBe(reserve.account.address);
    expect(await agent.quote(merchant.url)).toMatchObject({ decision: { decision: "would_pay" } });
    expect((await agent.status()).balances).toMatchObject([{ balanceUsd: 0, drawableUsd: 0.5 }]);
    expect((await owner.cli(["wallet", "show"])).stdout).toContain(`to the reserve, ${reserve.address}`);
    expect(await reserve.balance()).toBe(usdc(100));

    const results = await Promise.all([1, 2, 3].map((item) => finished(() => agent.fetch(`${merchant.url}/${item}`))));
    expect(results.map(({ denyCode, outcome }) => denyCode ?? outcome).sort()).toEqual([
      "insufficient_funds",
      "paid_delivered",
      "paid_delivered",
    ]);
    expect(results.find(({ denyCode }) => denyCode).next).toMatch(/allowance has been drawn.*00:00 UTC/);
    expect(relayers.asked.filter((request) => request.endsWith("settle"))).toHaveLength(1);
    expect([await reserve.balance(), await rig.chain.balanceOf(owner.address)]).toEqual([usdc(99.5), usdc(0.1)]);
    const { day } = await agent.status();
    expect(day.spentUsd + day.heldUsd).toBe(0.4);

    await until(async () => (await reserve.show()).transfers[0].txHash);
    expect((await reserve.show()).reserve).toMatchObject({ drawnToday: true, balanceUsd: 99.5, daysLeft: 730 });
    expect((await agent.status()).problems).toEqual([]);
    expect((await owner.cli(["verify", "--chain"])).code).toBe(0);
  });

  test("goes home with no secret, by hand and then by relayer, across a kill", async ({
    setUp,
    newMerchant,
    rig,
    expect,
  }) => {
    const { owner, reserve, relayers } = await setUp({ wallet: 0.3, funds: 20.535 });
    Object.assign(relayers.faults, ALL_DOWN);
    const [agent, merchant] = await Promise.all([owner.agent(), newMerchant({ usd: "0.2" })]);
    expect(await agent.fetch(`${merchant.url}/1`)).toMatchObject({ outcome: "paid_delivered" });
    expect(await agent.fetch(`${merchant.url}/2`)).toMatchObject({ denyCode: "reserve_unavailable", charged: "no" });
    expect((await owner.cli(["status"])).stdout).toMatch(/No relayer is moving the reserve's money/);

    await owner.cli(["pause"]);
    const stuck = await owner.cli(["reserve", "home", "--yes"]);
    expect(stuck.code).toBe(4);
    const [, to, data] = /20\.48 USDC: to (\w+) with data (\w+)/.exec(stuck.stdout);
    await owner.killCore();
    await sendByHand(rig.chain, { to, data });
    for (const name of Object.keys(ALL_DOWN)) delete relayers.faults[name];

    const shown = await until(async () => [await reserve.show()].find(({ past }) => past.length > 0));
    expect(shown).toMatchObject({ address: null, reserve: null, warnings: [] });
    expect(await rig.chain.balanceOf(reserve.home)).toBe(usdc(20.53));
    expect((await agent.status()).unexplainedOutflows).toEqual([]);
    const again = await withPhrase(owner, reserve.phrase, ["reserve", "create"]);
    expect(again.stderr).toMatch(/used before/);

    await rig.chain.mint(reserve.address, usdc(5));
    const { search } = (await owner.cli(["wallet", "show", "--all-networks", "--json"])).json();
    expect(search.found).toMatchObject([{ reserve: reserve.address, balance: "5.005" }]);
    const refused = await owner.unlocked(["wallet", "withdraw", "--to", reserve.address, "--amount", "all", "--yes"]);
    expect(refused.stderr).toMatch(/is an emptied reserve/);
  });

  test("rings the alarm for a draw that a thief passes on, and then never asks for the phrase", async ({
    setUp,
    newMerchant,
    rig,
    expect,
  }) => {
    const { chain } = rig;
    const { owner, reserve, relayers } = await setUp({ funds: 10.74 });
    Object.assign(relayers.faults, ALL_DOWN);
    const [agent, merchant, tray] = await Promise.all([owner.agent(), newMerchant(), owner.tray()]);
    await agent.fetch(merchant.url);
    const [{ call }] = (await reserve.show()).transfers;
    await owner.killCore();
    await sendByHand(chain, call);
    await chain.onToken(chain.tokens.USDC, "transfer", [newAddress(), usdc(0.5)], owner.address);
    tray.close();

    await until(async () => (await owner.cli(["status"])).stdout.includes("0.5 USDC"));
    expect(await reserve.show()).toMatchObject({ address: null, warnings: [{ code: "reserve_exposed" }] });
    for (const name of Object.keys(ALL_DOWN)) delete relayers.faults[name];
    const newKey = join(owner.home, "new.key");
    await owner.unlocked(["wallet", "replace", "--key-file", newKey, "--yes"]);
    Object.assign(owner.env, { PURSER_KEY_FILE: newKey, PURSER_PRIVATE_KEY: undefined });
    await until(async () => (await chain.balanceOf(reserve.home)) === usdc(10.24));
    for (const args of [["renew"], ["withdraw", "--to", newAddress(), "--amount", "all"]]) {
      const { screen } = await atTerminal(owner, ["reserve", ...args]);
      expect(screen).toMatch(/^Money has left .* another device\.\s*$/);
    }
  });

  test("is emptied by its phrase alone on another machine, which keeps no trace of it", async ({
    setUp,
    newOwner,
    rig,
    expect,
  }) => {
    const { owner, reserve } = await setUp({ home: null, funds: 1000 });
    expect((await reserve.show()).warnings).toMatchObject([{ code: "reserve_exceeds_draws" }]);
    const second = await withPhrase(owner, generateMnemonic(english), ["reserve", "create"]);
    expect(second.stderr).toMatch(/still holds 1000 USDC/);
    const renewed = await withPhrase(owner, reserve.phrase, ["reserve", "renew", "--allowance", "2", "--json"]);
    expect(renewed.json()).toMatchObject({ reserve: { allowanceUsd: 2, drawableUsd: 2 }, warnings: [] });
    const backup = join(owner.home, "backup.db");
    await owner.cli(["backup", backup]);

    const other = await newOwner({ key: null });
    await startRelayers(other, [rig.facilitator]);
    const to = newAddress();
    const numbered = reserve.phrase.split(" ").map((word, index) => `${index + 1}) ${word.toUpperCase()}`);
    const command = ["reserve", "withdraw", "--to", to, "--amount", "all", "--relayer", "payai"];
    const withdrawn = await withPhrase(other, numbered.join("\r\n"), command, other.cli);
    expect(withdrawn, withdrawn.stderr).toMatchObject({ code: 0 });
    expect(await rig.chain.balanceOf(to)).toBe(usdc(1000));

    const key = Buffer.from(reserve.account.getHdKey().privateKey);
    const words = reserve.phrase.split(" ");
    const secrets = [
      key,
      toHex(key).slice(2),
      key.toString("base64"),
      words.slice(0, 3).join(" "),
      numbered.join("\r\n"),
    ];
    const files = [owner, other]
      .flatMap(({ home }) => readdirSync(home, { recursive: true }).map((name) => join(home, name)))
      .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
    // Records are compressed, so they are also searched as they were written.
    const records = files
      .filter((path) => /(ledger|backup)\.db$/.test(path))
      .flatMap((path) => {
        const db = new Database(path, { readonly: true });
        const bodies = db.prepare("SELECT body FROM records").pluck().all();
        db.close();
        return bodies;
      })
      .map((body) => Buffer.from(unpack(body)));
    expect(records.filter((record) => record.includes('"type":"signed"'))).toHaveLength(4);
    const outputs = [withdrawn, renewed].map(({ stdout, stderr }) => Buffer.from(stdout + stderr));
    for (const bytes of [...files.map((path) => readFileSync(path)), ...records, ...outputs])
      expect(secrets.filter((secret) => bytes.includes(secret))).toEqual([]);
  });

  test("covers a withdrawal, and goes home from its recovery file on another machine", async ({
    setUp,
    newOwner,
    rig,
    expect,
  }) => {
    const { owner, reserve } = await setUp({ funds: 10.74 });
    const [file, to] = [join(owner.home, "recovery.age"), newAddress()];
    await owner.unlocked(["backup", file, "--with-keys", "--yes"]);
    await owner.unlocked(["wallet", "withdraw", "--to", to, "--amount", "0.5", "--yes"]);
    expect(await rig.chain.balanceOf(to)).toBe(usdc(0.5));
    await owner.killCore();

    const other = await newOwner({ key: null });
    await startRelayers(other, [rig.facilitator]);
    rmSync(other.file("config.json"));
    const [keyFile, unlock] = [join(other.home, "wallet.key"), ["--passphrase-file", join(owner.home, "passphrase")]];
    const restored = await other.cli(["restore", file, "--key-file", keyFile, ...unlock, "--yes"]);
    expect(restored.stdout).toMatch(/0\.5 USDC/);
    other.env.PURSER_KEY_FILE = keyFile;
    await other.cli(["clear-outflows", ...unlock]);
    expect((await other.cli(["reserve", "show", "--json"])).json()).toMatchObject({
      address: reserve.address,
      whyNoPhrase: null,
    });
    expect((await other.cli(["reserve", "home", "--yes"])).stdout).toMatch(/The reserve is home/);
    expect(await rig.chain.balanceOf(reserve.home)).toBe(usdc(10.24));
  });

  test("is made at a terminal only once the owner has typed its phrase back", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const refusals = [
      [["--home", owner.address], /is the wallet itself/],
      [["--home", `0x${"0".repeat(40)}`], /nobody owns/],
      [["--allowance", "0"], /allowance must be/],
    ];
    for (const [args, cause] of refusals)
      expect((await withPhrase(owner, generateMnemonic(english), ["reserve", "create", ...args])).stderr).toMatch(
        cause,
      );
    expect((await owner.cli(["reserve", "create", "--yes"])).stderr).toMatch(/only at a terminal/);

    const declined = await atTerminal(
      owner,
      ["reserve", "create", "--yes"],
      [
        [/passphrase: /, PASSPHRASE],
        [/written down: /, ""],
        [/one line: /, generateMnemonic(english)],
        [/try again\? /, "n"],
      ],
    );
    expect(declined).toMatchObject({ code: 1, screen: expect.stringContaining("No reserve was made.") });
    expect((await owner.cli(["resume", "--yes"])).code, "--yes is taken by every owner's command").toBe(0);

    const shownIn = (screen) =>
      [...screen.matchAll(/\d+\. ([a-z]+)\r/g)]
        .slice(-12)
        .map(([, word]) => word)
        .join(" ");
    const { code, screen } = await atTerminal(
      owner,
      ["reserve", "create", "--yes"],
      [
        [/passphrase: /, PASSPHRASE],
        [/written down: /, ""],
        [/one line: /, generateMnemonic(english)],
        [/not the phrase that was shown.*try again\? /s, "y"],
        [/written down: /, ""],
        [/one line: /, shownIn],
      ],
    );
    const { address } = mnemonicToAccount(shownIn(screen));
    expect(code).toBe(0);
    expect(screen.indexOf(address)).toBeGreaterThan(screen.lastIndexOf("one line"));
    expect(screen).toMatch(/No relayer has been picked/);
  });
});
