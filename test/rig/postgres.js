import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { needs } from "./needs.js";
import { until } from "./owner.js";

/** Runs SQL on a connection of its own. */
export async function query(url, text, values) {
  const client = new pg.Client({ connectionString: url });
  await client.on("error", () => {}).connect();
  return client.query(text, values).finally(() => client.end());
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A server's own folder, and the user to run it as: neither PostgreSQL nor PgBouncer will run as root. */
function serverHome() {
  const dir = mkdtempSync(join(tmpdir(), "purser-pg-"));
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534, cwd: dir } : {};
  const file = (name, text) => {
    writeFileSync(join(dir, name), text, { mode: 0o600 });
    if (user.uid) chownSync(join(dir, name), user.uid, user.gid);
    return join(dir, name);
  };
  if (user.uid) chownSync(dir, user.uid, user.gid);
  return { dir, user, file };
}

export function atPort(url, port) {
  return Object.assign(new URL(url), { port }).href;
}

/**
 * A real PostgreSQL on loopback, with passwords required. Its admin is no superuser, as on a hosted service.
 * Without `fsync` it still keeps every commit through its own crash, and a disk that other tests keep busy cannot stall it.
 */
export async function startPostgres({ tls, fsync = "off" } = {}) {
  needs("postgres");
  const { dir, user, file } = serverHome();
  await promisify(execFile)(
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
    user,
  );
  const port = await freePort();
  const settings = {
    port,
    fsync,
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
    rootUrl,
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

/**
 * A real PgBouncer in transaction mode, in front of the database at `adminUrl`, which it calls by another name.
 * Apart from where it listens and how it looks passwords up, every setting is the default.
 */
export async function startPgBouncer(adminUrl) {
  needs("debian");
  const { dir, user, file } = serverHome();
  const [target, port] = [new URL(adminUrl), await freePort()];
  const settings = `
[databases]
pooled = host=127.0.0.1 port=${target.port} dbname=${target.pathname.slice(1)}
[pgbouncer]
pool_mode = transaction
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_user = root
auth_file = ${file("users", '"root" "root"\n')}
`;
  const server = spawn("pgbouncer", [file("pgbouncer.ini", settings)], { ...user, stdio: "ignore" });
  await once(server, "spawn");
  const through = (url) => Object.assign(new URL(url), { port, pathname: "/pooled" }).href;
  await until(() => query(through(adminUrl), "SELECT 1").catch(() => false));
  return {
    through,
    async stop() {
      if (server.exitCode === null && server.kill("SIGKILL")) await once(server, "exit");
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/**
 * A wire to the database that can be cut. When `wire.cut()` says so, a reservation is committed and its answer never arrives.
 * `rule` is a hosted service's: it returns what to pass on in place of what a client sent, or nothing to hang up.
 */
export async function startWire(port, rule = (chunk) => chunk) {
  const wire = { cut: () => false, cuts: 0 };
  const server = createServer((member) => {
    const database = connect(port, "127.0.0.1");
    let cutting = false;
    member.on("data", (chunk) => {
      cutting ||= chunk.includes('"price"') && wire.cut();
      const passed = rule(chunk);
      if (passed) database.write(passed);
      else member.destroy();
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

/** Neon takes no hashed password. */
export function neonRule(chunk) {
  return chunk.includes("PASSWORD 'SCRAM-SHA-256$") ? undefined : chunk;
}

/** Supabase's pooler finds the project in the user's name. Some of its servers crash on a grant to CURRENT_USER. */
export function supabaseRule(chunk) {
  if (/ TO (CURRENT|SESSION)_USER/i.test(chunk)) return undefined;
  const isStartUp = chunk.length > 8 && chunk.readInt32BE(4) === 0x30000;
  if (!isStartUp) return chunk;
  if (!chunk.includes(".project\0")) return undefined;
  const passed = Buffer.from(chunk.toString("latin1").replace(".project\0", "\0"), "latin1");
  passed.writeInt32BE(passed.length);
  return passed;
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
          input: viaPort ? atPort(urls[index], viaPort) : urls[index],
        }),
      ),
    ),
  );
  return urls;
}
