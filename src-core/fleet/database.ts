import pg from "pg";
import { parseIntoClientConfig } from "pg-connection-string";
import { isLoopback } from "../policy/hosts.ts";
import { codeOf, messageOf, UserError } from "../system/errors.ts";
import { FLEET_CONNECTIONS, FLEET_TIMEOUT_MS } from "../system/limits.ts";

export type Database = pg.Pool;

/** Beyond this machine the server's certificate and name are always checked, whatever the URL says. */
export function configOf(url: string): pg.PoolConfig {
  const parsed = URL.parse(url);
  if (!parsed || !/^postgres(ql)?:$/.test(parsed.protocol))
    throw new UserError("A fleet's URL looks like postgres://user:password@host/database.");
  const mode = parsed.searchParams.get("sslmode");
  const host = (parsed.searchParams.get("host") ?? decodeURIComponent(parsed.hostname)).replace(/^\[|\]$/g, "");
  const isLocal = host === "" || host.startsWith("/") || isLoopback(host);
  if (!isLocal && (mode === "disable" || mode === "no-verify")) {
    throw new UserError(
      `sslmode=${mode} is only for a database on this machine. For a private certificate authority, add sslrootcert=FILE to the URL.`,
    );
  }
  const wantsTls = !isLocal || (mode !== null && mode !== "disable");
  for (const name of ["ssl", "sslmode", "uselibpqcompat"]) parsed.searchParams.delete(name);
  const config = parseIntoClientConfig(parsed.href);
  const files = typeof config.ssl === "object" ? config.ssl : {};
  return {
    ...config,
    host: host || "localhost",
    ssl: wantsTls && { ...files, rejectUnauthorized: true },
    application_name: "purser",
  };
}

/** A member waits only briefly; the admin's commands may take long. */
export function openDatabase(url: string, role: "member" | "admin"): Database {
  const patience =
    role === "member"
      ? { query_timeout: FLEET_TIMEOUT_MS, statement_timeout: FLEET_TIMEOUT_MS }
      : { lock_timeout: 3 * FLEET_TIMEOUT_MS };
  const pool = new pg.Pool({
    ...configOf(url),
    ...patience,
    max: FLEET_CONNECTIONS,
    connectionTimeoutMillis: FLEET_TIMEOUT_MS,
    keepAlive: true,
  });
  // An idle connection that breaks is replaced, and a query on a broken one fails by itself.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return pool;
}

/** The driver's messages name the user and the host, and never the password. */
export function describeDatabaseError(error: unknown): string {
  if (codeOf(error) === "3F000" || codeOf(error) === "42P01") return "there is no fleet in that database";
  return messageOf(error) || (codeOf(error) ?? "no answer");
}
