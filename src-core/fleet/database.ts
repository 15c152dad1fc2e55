import pg from "pg";
import { parseIntoClientConfig } from "pg-connection-string";
import { isLoopback } from "../policy/hosts.ts";
import { codeOf, messageOf, UserError } from "../system/errors.ts";
import { FLEET_ADMIN_WAIT_MS, FLEET_CONNECTIONS, FLEET_TIMEOUT_MS } from "../system/limits.ts";
import { patiently } from "./patience.ts";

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

/**
 * A pooler in transaction mode gives each transaction whichever server connection is free, and refuses start-up parameters
 * that it does not know. So nothing is set on a connection or left on one: no setting, and no named prepared statement.
 */
export function openPool(url: string): pg.Pool {
  const pool = new pg.Pool({
    ...configOf(url),
    connectionTimeoutMillis: FLEET_ADMIN_WAIT_MS,
    max: FLEET_CONNECTIONS,
    keepAlive: true,
  });
  // An idle connection that breaks is replaced, and a query on a broken one fails by itself.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return pool;
}

/** A member's way to the fleet: the three functions that its role may call. */
export class Database {
  readonly #pool: pg.Pool;
  /** Calls that wait for one of the connections. They queue here, since the pool would count that wait as a timeout. */
  readonly #queue: PromiseWithResolvers<void>[] = [];
  #running = 0;

  constructor(url: string) {
    this.#pool = openPool(url);
  }

  /**
   * The server gives up when the member does, or abandoned queries would pile up behind a lock. Both statements go in
   * one message, which makes them one transaction and one round trip. Such a message takes literals, and no parameters.
   */
  async call<T>(name: "state" | "reserve" | "report", ...args: (object | number | boolean)[]): Promise<T | undefined> {
    const literals = args.map((arg) => pg.escapeLiteral(JSON.stringify(arg)));
    const results = await this.#inTurn(
      `SET LOCAL statement_timeout = ${FLEET_TIMEOUT_MS}; SELECT purser.${name}(${literals.join(", ")}) AS answer`,
    );
    return (results as unknown as pg.QueryResult<{ answer: T }>[])[1]?.rows[0]?.answer;
  }

  end(): Promise<void> {
    return this.#pool.end();
  }

  /** A call waits for as long as those before it are answered, and fails with the first that is not. */
  async #inTurn(text: string): Promise<pg.QueryResult> {
    if (this.#running < FLEET_CONNECTIONS) this.#running++;
    else {
      const turn = Promise.withResolvers<void>();
      this.#queue.push(turn);
      await turn.promise;
    }
    try {
      return await this.#query(text);
    } catch (error) {
      for (const turn of this.#queue.splice(0)) turn.reject(error);
      throw error;
    } finally {
      const next = this.#queue.shift();
      if (next) next.resolve();
      else this.#running--;
    }
  }

  async #query(text: string): Promise<pg.QueryResult> {
    const connecting = this.#pool.connect();
    const client = await patiently(connecting).catch((error: unknown) => {
      // A connection that comes too late serves the next call.
      connecting.then((late) => late.release()).catch(() => {});
      throw error;
    });
    try {
      const results = await patiently(client.query(text));
      client.release();
      return results;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }
}

/** The driver's messages name the user and the host, and never the password. */
export function describeDatabaseError(error: unknown): string {
  if (codeOf(error) === "3F000" || codeOf(error) === "42P01") return "there is no fleet in that database";
  return messageOf(error) || (codeOf(error) ?? "no answer");
}
