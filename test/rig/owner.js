import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parseUnits } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { dial } from "../../src-core/ipc/dial.ts";
import { PROTOCOL } from "../../src-core/ipc/hello.ts";
import { closeHome, HOME_PREFIX } from "./closed-homes.js";
import { homeVariables } from "./home.js";

export const ROOT = join(import.meta.dirname, "../..");
export const CLI = join(ROOT, "dist/purser.cjs");
export const RELAY = join(ROOT, "dist/purser-mcp.cjs");

export const PASSPHRASE = "tide tables at dawn";

export const usdc = (dollars) => parseUnits(String(dollars), 6);

/** Resolves with the first truthy value that `probe` gives. A long wait asks less often, which leaves the processor to other tests. */
export async function until(probe, timeoutMs = 120_000) {
  for (let giveUpAt = Date.now() + timeoutMs, pause = 40; Date.now() < giveUpAt; await sleep(pause)) {
    pause = Math.min(1.1 * pause, 300);
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Never came true: ${probe}`);
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    if (process.platform !== "linux") return true;
    // In a container nobody may collect an orphan that has ended. Its sockets and locks are open until its last thread has gone.
    return !/^State:\sZ.*^Threads:\s1$/ms.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/**
 * A real MCP client. Each method resolves with the tool's JSON, which the SDK has checked against the output schema.
 * It asks for the full result of each tool that has one. With `full: false` it gets what a model gets by default.
 */
export async function connectAgent({
  command = process.execPath,
  args = [RELAY],
  env,
  name = "test-agent",
  transport: given,
  full = true,
}) {
  const transport = given ?? new StdioClientTransport({ command, args, env, stderr: "ignore" });
  const client = new Client({ name, version: "1" });
  await client.connect(transport);
  const { tools } = await client.listTools();
  const inFull = new Set(
    tools.filter(({ inputSchema }) => full && inputSchema.properties?.full).map((tool) => tool.name),
  );
  const raw = (tool, input, options) =>
    client.callTool({ name: tool, arguments: inFull.has(tool) ? { full, ...input } : input }, undefined, options);
  const call = async (...request) => {
    const result = await raw(...request);
    return result.structuredContent ?? { isError: result.isError, text: result.content[0].text };
  };
  return {
    client,
    transport,
    raw,
    call,
    fetch: (url, input, options) => call("paid_fetch", { url, ...input }, options),
    quote: (url, input) => call("payment_quote", { url, ...input }),
    status: () => call("spend_status", {}),
    receipts: async (query = {}) => (await call("list_receipts", query)).receipts,
    close: () => client.close(),
  };
}

/** Speaks to one of the core's sockets directly. */
export async function openSocket(path, hello) {
  const socket = (await dial(path)).on("error", () => {});
  const waiting = new Map();
  const notices = [];
  const welcomed = Promise.withResolvers();
  createInterface({ input: socket })
    .on("error", () => {})
    .on("line", (line) => {
      const message = JSON.parse(line);
      if (!message.jsonrpc) welcomed.resolve(message);
      else if (message.method) notices.push(message);
      else waiting.get(message.id)?.(message);
    });
  socket.write(`${JSON.stringify({ protocol: PROTOCOL, ...hello })}\n`);
  const call = (method, params = {}) =>
    new Promise((resolve, reject) => {
      const id = waiting.size + 1;
      waiting.set(id, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result)));
      socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    });
  return { welcome: await welcomed.promise, call, notices, socket, close: () => socket.destroy() };
}

/** An owner with a scratch home, a policy that points at the rig's chain alone, and a funded wallet. */
export async function createOwner(
  chain,
  { policy = {}, funds = 10, key = generatePrivateKey(), env: moreEnv, folder = "data" } = {},
) {
  const home = mkdtempSync(join(tmpdir(), HOME_PREFIX));
  const dataDir = join(home, folder);
  const account = key && privateKeyToAccount(key);
  const [cleanups, agents] = [[], []];
  const policyText = (changes) =>
    JSON.stringify(
      { networks: { [chain.network]: { rpcUrl: chain.url } }, allowPrivateTargets: true, ...policy, ...changes },
      null,
      2,
    );
  const file = (...parts) => join(dataDir, ...parts);
  mkdirSync(dataDir, { recursive: true });
  writeFileSync(file("config.json"), policyText());
  if (account && funds > 0) await chain.mint(account.address, usdc(funds));

  const owner = {
    home,
    dataDir,
    file,
    key,
    account,
    address: account?.address,
    env: {
      ...homeVariables(home),
      PATH: process.env.PATH,
      PURSER_DATA_DIR: dataDir,
      // Always set, so that no test reaches a public relayer. Nothing can listen on port 0.
      PURSER_RELAYER_STAND_IN: chain.relayerUrl ?? "http://127.0.0.1:0",
      ...(key && { PURSER_PRIVATE_KEY: key }),
      ...moreEnv,
    },
    policyText,
    edit: (changes) => writeFileSync(file("config.json"), policyText(changes)),
    /** What has left the wallet, on the chain. */
    paid: async () => usdc(funds) - (await chain.balanceOf(account.address)),
    async agent({ env, ...options } = {}) {
      const agent = await connectAgent({ env: { ...owner.env, ...env }, ...options });
      agents.push(agent);
      cleanups.push(agent.close);
      // The relay answers the handshake by itself. This waits for the core.
      await agent.client.ping();
      return agent;
    },
    spawn(args, { env, node = [], ...options } = {}) {
      const child = spawn(process.execPath, [...node, CLI, ...args], {
        env: { ...owner.env, ...env },
        cwd: home,
        ...options,
      });
      cleanups.push(() => child.kill("SIGKILL"));
      return child;
    },
    async cli(args, { input = "", ...options } = {}) {
      const child = owner.spawn(args, options);
      child.stdin.on("error", () => {}).end(input);
      const [bytes, stderr, [code]] = await Promise.all([
        buffer(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ]);
      return { code, bytes, stdout: bytes.toString(), stderr, json: () => JSON.parse(bytes) };
    },
    /** Runs a command as the owner would from a script: with the passphrase, which is set first if there is none. */
    async unlocked(args, options) {
      const path = join(home, "passphrase");
      if (!existsSync(path)) {
        writeFileSync(path, `${PASSPHRASE}\n`);
        const { code, stderr } = await owner.cli(["passphrase", "set", "--passphrase-file", path], options);
        if (code !== 0 && !/set there/.test(stderr)) throw new Error(stderr);
        if (code !== 0) {
          const tray = await owner.tray();
          await tray.call("setPassphrase", { passphrase: PASSPHRASE }).finally(tray.close);
        }
      }
      return owner.cli([...args, "--passphrase-file", path], options);
    },
    /** Runs `purser serve` and resolves once it has printed a line that matches. */
    async serve(args = [], options = {}, ready = /running/) {
      const child = owner.spawn(["serve", ...args], options);
      for await (const line of createInterface({ input: child.stdout })) if (ready.test(line)) return { child, line };
      throw new Error(`serve ended: ${await text(child.stderr)}`);
    },
    /** The approver's socket, for tests that are not about the window. */
    async tray(hello) {
      const tray = await openSocket(file("private/tray.sock"), {
        channel: "tray",
        secret: readFileSync(file("private/tray.secret"), "utf8"),
        ...hello,
      });
      cleanups.push(tray.close);
      const waiting = () => until(async () => (await tray.call("state")).approvals[0]);
      const answer = async (verdict) => {
        const approval = await waiting();
        await tray.call("resolve", { id: approval.id, verdict });
        return approval;
      };
      return { ...tray, waiting, approve: () => answer("approve"), deny: () => answer("deny") };
    },
    /** Every core that has run in this directory, from its log. */
    corePids: () =>
      existsSync(file("private/core.log"))
        ? [...readFileSync(file("private/core.log"), "utf8").matchAll(/Started: .* process (\d+)/g)].map(([, pid]) =>
            Number(pid),
          )
        : [],
    async killCore() {
      const pid = owner.corePids().at(-1);
      if (!pid || pid === process.pid || !isRunning(pid)) return;
      process.kill(pid, "SIGKILL");
      await until(() => !isRunning(pid));
      // A call that races the relay's noticing is told to repeat itself. This one takes that fall.
      await Promise.allSettled(agents.map(({ client }) => client.ping()));
    },
    onClose: (cleanup) => cleanups.push(cleanup),
    async close() {
      await Promise.allSettled(cleanups.splice(0).map(async (cleanup) => cleanup()));
      await owner.killCore();
      await closeHome(home);
    },
  };
  return owner;
}
