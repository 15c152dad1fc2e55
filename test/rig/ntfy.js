import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { json } from "node:stream/consumers";
import { TOOLS } from "../../build/toolchain.mjs";
import { homeVariables } from "./home.js";
import { listen } from "./listen.js";
import { needs } from "./needs.js";
import { until } from "./owner.js";
import { freePort } from "./postgres.js";

/** A real ntfy server on loopback, which takes nothing without its one access token. */
export async function startNtfy() {
  needs("debian");
  const dir = mkdtempSync(join(tmpdir(), "purser-ntfy-"));
  const [config, address] = [join(dir, "server.yml"), `127.0.0.1:${await freePort()}`];
  const token = `tk_${"0123456789".repeat(3).slice(1)}`;
  const env = { PATH: join(TOOLS, "ntfy", "bin") + delimiter + process.env.PATH, ...homeVariables(dir) };
  writeFileSync(config, "{}");
  const passwordHash = execFileSync("ntfy", ["user", "--config", config, "hash"], {
    env,
    input: "pw\npw\n",
    stdio: "pipe",
  });
  const settings = {
    "listen-http": address,
    "auth-file": join(dir, "users.db"),
    "auth-default-access": "deny-all",
    "auth-users": [`owner:${String(passwordHash).trim()}:admin`],
    "auth-tokens": [`owner:${token}`],
    "visitor-request-limit-burst": 100_000,
  };
  writeFileSync(config, JSON.stringify(settings));
  const server = spawn("ntfy", ["serve", "--config", config], { env, stdio: "ignore" });
  const url = `http://${address}`;
  await until(() => fetch(`${url}/v1/health`).catch(() => false), 30_000);
  return {
    url,
    token,
    /** Every event that a subscriber to the topic would have had. */
    async events(topic) {
      const reply = await fetch(`${url}/${topic}/json?poll=1`, { headers: { authorization: `Bearer ${token}` } });
      return (await reply.text())
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    },
    async stop() {
      server.kill("SIGKILL");
      await once(server, "exit");
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/** A webhook that keeps what it is sent. While its `status` is null it never answers. */
export async function startWebhook() {
  const hook = { status: 200, tried: [], taken: [] };
  const server = createServer(async (request, response) => {
    const message = { path: request.url, headers: request.headers, ...(await json(request)) };
    hook.tried.push(message);
    if (hook.status === 200) hook.taken.push(message);
    if (hook.status !== null) response.writeHead(hook.status).end(`${request.url} ${request.headers.authorization}`);
  });
  return Object.assign(hook, await listen(server));
}
