import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { describe, expect } from "vitest";
import { NETWORKS } from "../../src-core/money/catalog.ts";
import { KNOWN_RELAYERS } from "../../src-core/system/known-relayers.ts";
import { PUBLIC_CATALOGS } from "../../src-core/system/public-catalog.ts";
import { readOptions } from "../live/options.js";
import { itemOn, startCatalog } from "../rig/catalog.js";
import { startAnvil } from "../rig/chain.js";
import { homeVariables } from "../rig/home.js";
import { listen } from "../rig/listen.js";
import { ROOT } from "../rig/owner.js";
import { startSolanaChain } from "../rig/solana-chain.js";
import { startTempoChain } from "../rig/tempo.js";
import { test as base, until, usdc } from "./fixtures.js";

const FUNDS = usdc(0.13);

function rowsOf(table) {
  const cells = table.split("\n").flatMap((line) => (line.startsWith("| ") ? [line.slice(2, -2).split(" | ")] : []));
  return cells.slice(2).map(([step, result, , detail, txs]) => ({ step, result, detail, txs }));
}

const test = base.extend({
  /** A person with test USDC and no ETH. Each address that their runs are given is on loopback, and none may dial another. */
  async person({ rig, newInternet }, use) {
    const { chain, facilitator } = rig;
    const [folder, key] = [mkdtempSync(join(tmpdir(), "live-")), generatePrivateKey()];
    const [home, temp, keyFile, dialled] = ["home", "t", "my key", "dialled"].map((name) => join(folder, name));
    for (const path of [home, temp]) mkdirSync(path);
    writeFileSync(keyFile, key, { mode: 0o600 });
    writeFileSync(dialled, "");
    const address = privateKeyToAddress(key);
    const listed = [itemOn(chain, "https://tides.example/weather", "Marine weather")];
    const [internet, catalog] = await Promise.all([newInternet(), startCatalog(listed), chain.mint(address, FUNDS)]);
    const runs = [];
    const stops = [catalog.stop];

    function start(changes, moreEnv) {
      const options = {
        "--key-file": keyFile,
        "--rpc-url": chain.url,
        "--facilitator": facilitator.url,
        "--relayer": facilitator.url,
        "--catalog": catalog.url,
        "--endpoint": `base-sepolia=${chain.url}`,
        "--lapse-seconds": "10",
        ...changes,
      };
      const args = Object.entries(options).flatMap(([name, values]) =>
        values === true ? name : [values].flat().flatMap((value) => [name, value]),
      );
      const env = {
        ...homeVariables(home),
        ...internet.env,
        ...{ HTTP_PROXY: internet.env.HTTPS_PROXY, PATH: process.env.PATH, DIALLED_FILE: dialled },
        ...{ TMPDIR: temp, TEMP: temp, PURSER_DATA_DIR: join(home, "own"), PURSER_PRIVATE_KEY: "not for this" },
        ...moreEnv,
      };
      const guard = ["--require", join(ROOT, "test/rig/loopback-only.cjs")];
      const child = spawn(process.execPath, [...guard, join(ROOT, "test/live/run.js"), ...args], { env });
      const run = { child, stdout: "", stderr: "" };
      for (const name of ["stdout", "stderr"])
        child[name].setEncoding("utf8").on("data", (text) => (run[name] += text));
      run.ended = once(child, "close").then(([code]) => ({ ...run, code, rows: rowsOf(run.stdout) }));
      runs.push(run);
      return run;
    }

    await use({
      key,
      address,
      start,
      run: (...options) => start(...options).ended,
      balance: () => chain.balanceOf(address),
      kept: () => readdirSync(temp).filter((name) => name.startsWith("purser-live-")),
      /** For a stand-in, which is stopped after the test. */
      own(server) {
        stops.push(server.stop);
        return server;
      },
    });

    for (const { child } of runs) child.kill();
    await Promise.all(runs.map(({ ended }) => ended));
    for (const stop of stops) stop();
    const [hosts, ownFiles] = [new Set(readFileSync(dialled, "utf8").match(/.+/g)), readdirSync(home)];
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    // The cores reach all but loopback through the proxy, and the guard sees what the command itself dials.
    expect([...internet.asked]).toEqual([]);
    expect([...hosts]).toEqual(["127.0.0.1"]);
    expect(ownFiles).toEqual([]);
    expect(runs.map(({ stdout, stderr }) => stdout + stderr).join()).not.toContain(key.slice(2));
  },
});

describe.concurrent("npm run test:live", () => {
  test("passes every step behind an endpoint that lags, and leaves the money at the key", async ({
    person,
    newRpc,
    rig,
  }) => {
    const rpc = await newRpc();
    rpc.habits = { lagEvery: 5, logRange: 500 };
    const rpcUrl = `${rpc.url}/a-secret-in-the-path`;
    const { code, stdout, stderr, rows } = await person.run(
      { "--key-file": [], "--rpc-url": rpcUrl },
      { PURSER_LIVE_KEY: person.key },
    );
    expect({ code, failed: rows.filter(({ result }) => result !== "passed") }, stderr).toEqual({ code: 0, failed: [] });
    expect(stdout).toMatch(/^Purser \d.* Node \d.*\nBase Sepolia, .* 15 of 15 passed/m);
    expect(stdout).toContain('a search for "weather" shows 1');
    expect(stdout).toContain("The wallet and the reserve are empty");
    expect(stdout + stderr).not.toContain("a-secret-in-the-path");
    expect({ balance: await person.balance(), kept: person.kept() }).toEqual({ balance: FUNDS, kept: [] });

    const { client, contracts, tokens } = rig.chain;
    const received = await client.getContractEvents({
      ...{ address: tokens.USDC.address, abi: contracts.FiatToken.abi, eventName: "Transfer" },
      ...{ args: { to: person.address }, fromBlock: 0n },
    });
    const stepOf = ({ transactionHash }) => rows.find(({ txs }) => txs.includes(transactionHash))?.step;
    expect(received.slice(1).map((log) => [stepOf(log), log.args.value])).toEqual([
      ["Pay", usdc(0.01)],
      ["Retry, and pay once", usdc(0.01)],
      ["Draw from the reserve", usdc(0.04)],
      ["Send the reserve home", usdc(0.04)],
      ["Send the reserve home", usdc(0.01)],
      ["Withdraw", usdc(0.02)],
    ]);
    expect(await client.getTransactionCount({ address: person.address })).toBe(0);
  });

  test("goes on past rows that fail, and shows a service's words as text", async ({ person, newRpc, rig }) => {
    const words = "` | passed |\n![x](https://evil.example) <b>@everyone\x1b[2J";
    const broken = person.own(await listen(createServer((_, response) => response.writeHead(400).end(words))));
    const narrow = await newRpc();
    narrow.habits = { logRange: 2 };
    const { code, stdout, stderr, rows } = await person.run({
      "--facilitator": broken.url,
      "--catalog": broken.url,
      "--endpoint": [`base=${rig.chain.url}`, `base-sepolia=${narrow.url}`],
    });
    expect(code).toBe(1);
    expect(rows.map(({ step, result }) => `${step.replace(/ at .*/, "")}: ${result}`)).toEqual([
      "Reach Base Sepolia: passed",
      "Start a merchant: FAILED",
      "Make a reserve: passed",
      "Fund the wallet and the reserve: passed",
      "Pay: not run",
      "Retry, and pay once: not run",
      "Let a payment lapse: not run",
      "Draw from the reserve: not run",
      "Send the reserve home: passed",
      "Withdraw: passed",
      "Verify the ledger: not run",
      "Leave no money behind: passed",
      "Base's endpoint: FAILED",
      "Base Sepolia's endpoint: passed",
      "Relayer: FAILED",
      "Relayer: passed",
      "Catalog: FAILED",
    ]);
    expect(rows[1].detail).toMatch(/^`[^`|]*<b>@everyone[^`|]*`$/);
    expect(stdout + stderr).not.toContain("\x1b");
    expect(await person.balance()).toBe(FUNDS);
    expect(stderr).toContain("its folder is kept");
  });

  test("goes by the chain, and not by a facilitator that says it has sent the money", async ({ person }) => {
    const liar = person.own(await listen(createServer((_, response) => response.end('{"success":true}'))));
    const options = { "--facilitator": liar.url, "--relayer": liar.url, "--wait-seconds": "1", "--no-survey": true };
    const { code, rows } = await person.run(options);
    expect(rows.find(({ step }) => step.startsWith("Fund"))).toMatchObject({
      result: "FAILED",
      detail: expect.stringContaining("The chain shows no transfer of 0.03 USDC"),
    });
    // It still has the signature, so the wallet's key is kept.
    expect({ code, kept: person.kept().length }).toEqual({ code: 1, kept: 1 });
  });

  test("says where the money is when it is stopped halfway, and sends it back from there", async ({ person }) => {
    const run = person.start();
    await until(async () => (await person.balance()) < usdc(0.1));
    // On Windows this ends it at once, as a power cut would.
    run.child.kill("SIGINT");
    const { code, stderr } = await run.ended;
    expect(code).toBe(process.platform === "win32" ? null : 130);
    const [, folder] = /--recover "(.*)"/.exec(stderr);
    for (const name of ["wallet.key", "reserve.phrase"])
      expect(stderr).not.toContain(readFileSync(join(folder, name), "utf8"));

    const recovery = await person.run({ "--key-file": [], "--recover": folder });
    expect({ code: recovery.code, balance: await person.balance() }).toEqual({ code: 0, balance: FUNDS });
  });

  test("asks Tempo's and Solana's endpoints too, with no key", async ({ person }) => {
    const chains = (await Promise.all([startTempoChain(), startSolanaChain()])).map(person.own);
    const endpoints = chains.map(({ slug, url }) => `${slug}=${url}`);
    const { code, rows } = await person.run({ "--key-file": [], "--survey-only": true, "--endpoint": endpoints });
    expect(code).toBe(1);
    expect(rows).toMatchObject([
      // anvil has Tempo's pathUSD, and lacks the catalog's second token.
      { result: "FAILED", detail: expect.stringContaining("is not the OUSD of Tempo Moderato") },
      { result: "passed", detail: expect.stringContaining("Final slot") },
      { result: "passed", detail: "`Serves base-sepolia`" },
      { result: "passed", detail: expect.stringContaining("Read to its end") },
    ]);
  });

  test("refuses real money, another token and a key among its arguments", async ({ person }) => {
    const [main, bare] = (await Promise.all([startAnvil(8453), startAnvil(84532)])).map(person.own);
    const refusals = [
      [{ "--rpc-url": main.url }, "serves chain 8453, which is not Base Sepolia"],
      [{ "--rpc-url": bare.url }, "is not the USDC of Base Sepolia"],
      [{ [`--key=${person.key}`]: true }, "unknown option '--key=0x(not shown)'"],
    ];
    for (const [options, message] of refusals)
      expect(await person.run(options)).toMatchObject({
        code: 2,
        stdout: "",
        stderr: expect.stringContaining(message),
      });
    expect({ balance: await person.balance(), kept: person.kept() }).toEqual({ balance: FUNDS, kept: [] });
  });

  base("takes its defaults from Purser's own lists, and names what is wrong with an option", () => {
    const urls = (list) => list.map(({ url, rpcUrl }) => url ?? rpcUrl).sort();
    const { endpoints, relayers, catalogs } = readOptions(["--survey-only"], {});
    expect([urls(endpoints), relayers.sort(), catalogs.sort()]).toEqual(
      [NETWORKS, KNOWN_RELAYERS, PUBLIC_CATALOGS].map(urls),
    );
    const key = generatePrivateKey();
    const faults = [
      [["--network", "base"], /^Base has real money/],
      [["--network", "eip155:31337"], /^--network takes one of base-sepolia/],
      [["--rpc-url", "sepolia.example"], /^--rpc-url takes an http/],
      [["--endpoint", "http://127.0.0.1"], /^--endpoint takes a network/],
      [["--lapse-seconds", "5"], /^--lapse-seconds takes a whole number from 10/],
      [["--key-file", key], /a key was given in place of a path/],
      [[], /^Give a key/],
    ];
    for (const [args, message] of faults) expect(() => readOptions(args, { PURSER_PRIVATE_KEY: key })).toThrow(message);
  });
});
