import { once } from "node:events";
import {
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll } from "vitest";
import { digestOf, newTrayKey, signAction } from "../../src-core/remote/signing.ts";
import { PASSPHRASE, ROOT } from "../rig/owner.js";
import { Project, readCompose } from "./container/compose.js";
import { buildImage, contextOf } from "./container/image.js";
import { succeeds } from "./container/sandbox.js";
import { test as base, run, until, usdc } from "./install.js";

/** The steps of docs/reference/servers.md, from build/Dockerfile and build/compose.yaml, in a bare Debian root. No engine takes part. */

const COMPOSE = join(ROOT, "build/compose.yaml");
const TOKEN = "a token for the agent over HTTP";
const scratch = mkdtempSync(join(tmpdir(), "purser-container-"));
const images = {};

beforeAll(async () => {
  const { image, build } = (await readCompose(COMPOSE, { PURSER_HTTP_TOKEN: TOKEN })).services.core;
  images[image] = await buildImage(join(build.context, build.dockerfile), contextOf(build.context, scratch), scratch);
});
afterAll(() => rmSync(scratch, { recursive: true }));

const PAY_OVER_HTTP = `fetch("http://127.0.0.1:4020/pay/" + process.argv[1], { headers: { "x-api-key": process.env.PURSER_HTTP_TOKEN } })
  .then((answer) => answer.text()).then(console.log)`;

const test = base.extend({
  /** The owner's folder is ready, the wallet has $10, and the core has yet to start. */
  async server({ rig }, use) {
    const folder = mkdtempSync(join(scratch, "server-"));
    const ownerDir = join(folder, "owner");
    const config = await readCompose(COMPOSE, { PURSER_HTTP_TOKEN: TOKEN, PURSER_OWNER_DIR: ownerDir });
    const project = new Project(config, images, folder);
    await run("install", ["-d", "-o", "4020", ownerDir, join(ownerDir, "policy")]);
    const made = await project.start("loopback", {
      image: "purser",
      user: undefined,
      volumes: [{ type: "bind", source: ownerDir, target: "/etc/purser" }],
      command: ["purser", "wallet", "create", "--key-file", "/etc/purser/wallet.key", "--json"],
    });
    const { address } = JSON.parse(await succeeds(made));
    await rig.chain.mint(address, usdc(10));
    const policyFile = join(ownerDir, "policy/config.json");
    /** By a rename, as many editors save. */
    const writePolicy = (changes) => {
      const policy = { networks: { [rig.chain.network]: { rpcUrl: rig.chain.url } }, allowPrivateTargets: true };
      writeFileSync(`${policyFile}.new`, JSON.stringify({ ...policy, ...changes }));
      renameSync(`${policyFile}.new`, policyFile);
    };
    writePolicy();
    await once(
      (await project.start("loopback", { command: ["sh", "-c", "echo; exec sleep infinity"] })).stdout,
      "data",
    );
    for (const { url } of [rig.chain, rig.shop]) await project.reach("loopback", url);
    await use({
      project,
      config,
      policyFile,
      writePolicy,
      paid: async () => usdc(10) - (await rig.chain.balanceOf(address)),
      async startCore() {
        const core = await project.start("core");
        await Promise.race([once(core.stdout, "data"), succeeds(core)]);
        await until(core.isHealthy);
        return core;
      },
      /** As `docker compose run`. */
      run: async (name, command, changes) => succeeds(await project.start(name, { command, ...changes })),
    });
    await project.down();
  },
});

function readMessages(child) {
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => {
    const { value, done } = await lines.next();
    if (done) throw new Error((await child.ended).output);
    return value === "" ? next() : JSON.parse(value);
  };
  let lastId = 0;
  async function call(method, params = {}) {
    const id = ++lastId;
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    let message;
    while (message?.id !== id) message = await next();
    if (message.error) throw new Error(message.error.message);
    return message.result;
  }
  return { next, call };
}

test("no key, token, data directory or node_modules enters the build", ({ expect }) => {
  const clone = mkdtempSync(join(scratch, "clone-"));
  const strays = ["wallet.key", "build/wallet.key", "build/.env", ".purser/private/ledger.db", "node_modules/a/a.js"];
  for (const path of [...strays, "package.json"]) {
    mkdirSync(dirname(join(clone, path)), { recursive: true });
    writeFileSync(join(clone, path), "");
  }
  writeFileSync(join(clone, ".dockerignore"), readFileSync(join(ROOT, ".dockerignore")));
  expect(readdirSync(contextOf(clone, scratch), { recursive: true })).toEqual(["package.json"]);
});

test("agents pay by the socket and over HTTP, and reach nothing of the owner's", async ({ rig, server, expect }) => {
  const core = await server.startCore();
  const tides = `${rig.shop.url}/tides`;
  expect(await succeeds(await server.project.start("socket-agent"))).toContain("test money");
  expect(await succeeds(await server.project.start("http-agent"))).toContain('"ready":true');
  expect(await server.run("socket-agent", ["purser", "fetch", tides])).toContain("highTide");
  expect(await server.run("http-agent", ["node", "-e", PAY_OVER_HTTP, tides])).toContain("highTide");

  const relay = await server.project.start("socket-agent", { command: ["purser-mcp"] });
  const { call } = readMessages(relay);
  await call("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "a", version: "1" },
  });
  const bought = await call("tools/call", { name: "paid_fetch", arguments: { url: tides, responseMode: "file" } });
  expect(await succeeds(relay.exec("cat", bought.structuredContent.bodyPath))).toContain("highTide");
  // A run's proxy asks the merchant itself first, so this agent needs the network that the merchant is on.
  const unchanged = ["purser", "run", "--", "node", "-e", `fetch("${tides}").then((r) => r.text()).then(console.log)`];
  expect(await server.run("socket-agent", unchanged, { network_mode: "service:loopback" })).toContain("highTide");
  expect(await server.paid()).toBe(usdc(0.04));

  const owners = [
    "/run/secrets/wallet_key",
    "/srv/purser/config.json",
    ...["ledger.db", "tray.sock", "tray.secret"].map((name) => `/srv/purser/private/${name}`),
  ];
  const look = ["sh", "-c", 'for path; do if [ -e "$path" ]; then echo "$path"; fi; done', "sh", ...owners];
  expect((await succeeds(core.exec(...look))).trim().split("\n")).toEqual(owners);
  for (const name of ["socket-agent", "http-agent"])
    for (const user of [server.config.services[name].user, "0:0"])
      expect(await server.run(name, look, { user }), `${name} as ${user}`).toBe("");
  await expect(succeeds(relay.exec("ls", "/srv/purser/agent/downloads"))).rejects.toThrow("Permission denied");
  await expect(succeeds(relay.exec("rm", "/srv/purser/agent/core.sock"))).rejects.toThrow("Read-only");
  expect(await succeeds(core.exec("id", "-u"))).toBe("4020\n");
});

test("a stop loses no paid answer, and the ledger outlasts a stop and a kill", async ({
  rig,
  server,
  newMerchant,
  expect,
}) => {
  const [settled, released] = [Promise.withResolvers(), Promise.withResolvers()];
  const merchant = await newMerchant({
    async onPaid({ settle, deliver }) {
      const transaction = await settle();
      settled.resolve();
      await released.promise;
      deliver(transaction, "the slow answer");
    },
  });
  await server.project.reach("loopback", merchant.url);
  const socket = join(server.project.volume("agent"), "core.sock");
  const buy = () => server.run("socket-agent", ["purser", "fetch", merchant.url]);
  const first = await server.startCore();
  const buying = buy();
  await Promise.race([settled.promise, buying]);
  first.signal("SIGTERM");
  await until(() => !existsSync(socket));
  released.resolve();
  expect(await buying).toContain("the slow answer");
  await succeeds(first);

  const httpAgent = await server.project.start("http-agent", { command: ["sleep", "infinity"] });
  const second = await server.startCore();
  second.signal("SIGKILL");
  await second.ended;
  expect(existsSync(socket)).toBe(true);

  // An agent that could write everywhere still makes no ledger of its own, whether or not its user is the core's.
  const volumes = [{ type: "volume", source: "agent", target: "/srv/purser/agent" }];
  for (const changes of [{}, { user: "0:0", cap_drop: [] }, { user: "4020:4020" }]) {
    const command = ["purser", "fetch", merchant.url];
    const agent = await server.project.start("socket-agent", { ...changes, command, volumes, read_only: false });
    await expect(succeeds(agent)).rejects.toThrow("Repeat the call once its owner has started the core");
    expect(existsSync(join(agent.changes, "srv/purser/private"))).toBe(false);
  }

  await server.startCore();
  expect(await succeeds(httpAgent.exec("node", "-e", PAY_OVER_HTTP, `${rig.shop.url}/tides`))).toContain("highTide");
  const { day } = JSON.parse(await server.run("socket-agent", ["purser", "status", "--json"]));
  expect({ counted: day.spentUsd + day.heldUsd, paid: await server.paid() }).toEqual({
    counted: 0.02,
    paid: usdc(0.02),
  });
});

test("the owner approves, pauses and edits the policy from outside", async ({ rig, server, expect }) => {
  const core = await server.startCore();
  const unlocked = (words) =>
    succeeds(core.exec("sh", "-c", `echo "$0" >/tmp/p; purser ${words} --passphrase-file /tmp/p`, PASSPHRASE));
  const buy = (path) => server.run("socket-agent", ["purser", "fetch", rig.shop.url + path]);
  await unlocked("passphrase set");

  await expect(buy("/forecast")).rejects.toThrow("ended with 4");
  const { next, call } = readMessages(core.exec("purser", "tray", "link"));
  expect(await next()).toMatchObject({ purserLink: "ready" });
  const [key, session] = [newTrayKey(), await call("session")];
  let seq = 0;
  const act = (method, params = {}, shown = undefined) => {
    const action = JSON.stringify({ session, seq: ++seq, method, params, shown });
    return call("act", { publicKey: key.publicKey, action, signature: signAction(action, key) });
  };
  await call("pair", { passphrase: PASSPHRASE, name: "laptop", publicKey: key.publicKey });
  await act("open");
  const [request] = (await call("state", { after: 0 })).approvals;
  await act("resolve", { id: request.id, verdict: "approve" }, digestOf(request));
  await buy("/forecast");
  expect(await server.paid()).toBe(usdc(0.25));

  await succeeds(core.exec("purser", "pause"));
  await expect(buy("/tides")).rejects.toThrow("ended with 3");
  expect(await core.isHealthy()).toBe(true);
  await unlocked("resume");

  server.writePolicy({ caps: { dailyUsd: 5 } });
  await unlocked("policy accept");
  expect(JSON.parse(await server.run("socket-agent", ["purser", "status", "--json"])).day.capUsd).toBe(5);

  const refused = expect(buy("/item?usd=0.3")).rejects.toThrow("ended with 3");
  const unwanted = await until(async () => (await call("state", { after: 0 })).approvals[0]);
  await act("denyAndBlock", { id: unwanted.id }, digestOf(unwanted));
  await refused;
  expect(readFileSync(server.policyFile, "utf8")).toMatch(/"deny": \[\s*"127\.0\.0\.1/);
});

test("a key that has kept its owner on the host is refused with the fix", async ({ server, expect }) => {
  chownSync(server.config.secrets.wallet_key.file, 1000, 1000);
  await expect(server.startCore()).rejects.toThrow("It has to belong to user 4020");
});
