import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { until } from "./owner.js";

/** Runs SQL on a connection of its own. */
export async function query(url, text, values) {
  const client = new pg.Client({ connectionString: url });
  await client.on("error", () => {}).connect();
  return client.query(text, values).finally(() => client.end());
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A real PostgreSQL on loopback, with passwords required. Its admin is no superuser, as on a hosted service. */
export async function startPostgres({ tls } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "purser-pg-"));
  // PostgreSQL will not run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534, cwd: dir } : {};
  const file = (name, text) => {
    writeFileSync(join(dir, name), text, { mode: 0o600 });
    if (user.uid) chownSync(join(dir, name), user.uid, user.gid);
    return join(dir, name);
  };
  if (user.uid) chownSync(dir, user.uid, user.gid);
  execFileSync(
    "initdb",
    [
      "-D",
      join(dir, "data"),
      "-U",
      "root",
      "--auth=scram-sha-256",
      `--pwfile=${file("password", "root")}`,
      "--no-sync",
      "--no-locale",
      "-E",
      "UTF8",
    ],
    { ...user, stdio: "ignore" },
  );
  const port = await freePort();
  const settings = {
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    ...(tls && { ssl: "on", ssl_cert_file: file("cert", tls.cert), ssl_key_file: file("key", tls.key) }),
  };
  const rootUrl = `postgres://root:root@127.0.0.1:${port}/postgres`;
  let server;

  async function start() {
    server = spawn(
      "postgres",
      ["-D", join(dir, "data"), ...Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`])],
      { ...user, stdio: "ignore" },
    );
    await until(() => query(rootUrl, "SELECT 1").catch(() => false));
  }
  /** An immediate shutdown writes nothing, so the next start recovers as from a crash. */
  async function crash() {
    if (server.exitCode === null && server.kill("SIGQUIT")) await once(server, "exit");
  }
  await start();
  await query(rootUrl, "CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'admin-secret'");
  return {
    port,
    start,
    crash,
    /** Returns the admin's URL for a new database. */
    async newDatabase() {
      const name = `fleet_${randomBytes(4).toString("hex")}`;
      await query(rootUrl, `CREATE DATABASE ${name} OWNER admin`);
      return `postgres://admin:admin-secret@127.0.0.1:${port}/${name}`;
    },
    async stop() {
      await crash();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/** A wire to the database that can be cut. When `wire.cut()` says so, a reservation is committed and its answer never arrives. */
export async function startWire(port) {
  const wire = { cut: () => false, cuts: 0 };
  const server = createServer((member) => {
    const database = connect(port, "127.0.0.1");
    let cutting = false;
    member.on("data", (chunk) => {
      cutting ||= chunk.includes('"price"') && wire.cut();
      database.write(chunk);
    });
    database.on("data", (chunk) => (cutting ? ++wire.cuts && member.destroy() : member.write(chunk)));
    for (const [one, other] of [
      [member, database],
      [database, member],
    ])
      one.on("error", () => {}).on("close", () => other.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(wire, { port: server.address().port, stop: () => server.close() });
}

/** Sets a fleet up through the command line, and joins each owner to it. Returns the members' URLs. */
export async function formFleet(adminUrl, owners, policy, viaPort) {
  const [first] = owners;
  const must = async (run) => {
    const { code, stdout, stderr } = await run;
    if (code !== 0) throw new Error(stderr);
    return stdout.trim();
  };
  writeFileSync(join(first.home, "fleet.json"), first.policyText(policy));
  await must(first.cli(["fleet", "init", adminUrl, "--policy", "fleet.json"]));
  const urls = [];
  for (const index of owners.keys())
    urls.push(await must(first.cli(["fleet", "add", `m${index}`], { env: { PURSER_FLEET_ADMIN_URL: adminUrl } })));
  await Promise.all(
    owners.map((owner, index) =>
      must(
        owner.cli(["fleet", "join", "-"], {
          input: viaPort ? urls[index].replace(/:\d+\//, `:${viaPort}/`) : urls[index],
        }),
      ),
    ),
  );
  return urls;
}
