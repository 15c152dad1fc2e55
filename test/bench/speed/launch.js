import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { RELAY } from "../../rig/owner.js";
import { interleave, pay, reportRatio, residentMiB, richOwner } from "../measure.js";

const BARE = { args: [join(import.meta.dirname, "bare-server.cjs")] };
const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } };

/** Starts an MCP server, and times it to its answers. It speaks by hand, since the SDK's client takes longer over a tool list than the server does. */
export async function launchOnce({ command = process.execPath, args = [RELAY], env }, { thenStatus, stay = 0 } = {}) {
  const start = performance.now();
  const child = spawn(command, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const ask = async (id, method, params) => {
    send({ id, method, params });
    const { value } = await lines.next();
    const { result } = JSON.parse(value);
    if (!result || result.isError) throw new Error(value);
    return performance.now() - start;
  };
  await ask(1, "initialize", HELLO);
  send({ method: "notifications/initialized" });
  const listedMs = await ask(2, "tools/list");
  const statusMs = thenStatus && (await ask(3, "tools/call", { name: "spend_status", arguments: {} }));
  await sleep(stay);
  const mib = stay && residentMiB(child.pid);
  child.stdin.end();
  await once(child, "exit");
  return { listedMs, statusMs, mib };
}

/** Start-up and memory, against a bare Node script. */
export async function launch({ chain, merchant, arm }) {
  const [warm, cold] = [await richOwner(chain), await richOwner(chain)];
  const coldly = async (figure) => {
    const times = await launchOnce({ env: cold.env }, { thenStatus: true });
    await cold.cli(["stop"]);
    return times[figure];
  };
  try {
    const agent = await warm.agent();
    await pay(agent, merchant);
    const servers = { bare: { ...BARE, env: warm.env }, warm: { env: warm.env }, ...(arm && { other: arm }) };
    const each = (figure, options) =>
      Object.fromEntries(
        Object.entries(servers).map(([name, server]) => [
          name,
          async () => (await launchOnce(server, options))[figure],
        ]),
      );
    const ms = await interleave(
      { ...each("listedMs"), cold: () => coldly("listedMs"), firstCall: () => coldly("statusMs") },
      15,
      2,
    );
    const mib = await interleave(each("mib", { stay: 500 }), 3);
    await sleep(45_000);

    reportRatio("Launch to tools/list, core running / bare Node", ms.warm, ms.bare, "ms", { atMost: 1.5 });
    reportRatio("Launch to tools/list, no core / bare Node", ms.cold, ms.bare, "ms", { atMost: 4 });
    reportRatio("Launch to a first tool result, no core / bare Node", ms.firstCall, ms.bare, "ms");
    reportRatio("Memory for each client / bare Node", mib.warm, mib.bare, "MiB", { atMost: 1.15 });
    reportRatio("Idle core's memory / bare Node", residentMiB(warm.corePids().at(-1)), mib.bare, "MiB", { atMost: 2 });
    if (!arm) return;
    reportRatio("The other arm: launch to tools/list / bare Node", ms.other, ms.bare, "ms");
    reportRatio("The other arm: memory / bare Node", mib.other, mib.bare, "MiB");
  } finally {
    await Promise.all([warm.close(), cold.close()]);
  }
}
