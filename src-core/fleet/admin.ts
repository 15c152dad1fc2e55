import pg from "pg";
import type { TotalView } from "../ipc/views.ts";
import { networkOf, usesSecondKey } from "../money/catalog.ts";
import { toUsd } from "../money/usd.ts";
import type { Transport } from "../net/transport.ts";
import { parsePolicy } from "../policy/parse-policy.ts";
import type { Policy } from "../policy/schema.ts";
import type { AbandonedHold } from "../rails/abandoned.ts";
import { railOf } from "../rails/rails.ts";
import { codeOf, UserError } from "../system/errors.ts";
import { FLEET_ADMIN_WAIT_MS } from "../system/limits.ts";
import { describeDatabaseError, openPool } from "./database.ts";
import { createMemberRole, roleFor } from "./member-role.ts";
import { limitsOf } from "./protocol.ts";
import { FLEET_FORMATS, FLEET_FUNCTIONS, FLEET_SCHEMA, isKnownFormat, MEMBER_FUNCTIONS } from "./schema.ts";

export interface FleetStatus {
  day: string;
  paused: boolean;
  dailyCapUsd: number;
  members: string[];
  byMember: TotalView[];
  byHost: TotalView[];
  /** Holds past their expiry that no member has reported on. */
  overdueHolds: number;
}

function policyOf(text: string): Policy {
  const parsed = parsePolicy(text, "The fleet's policy, at");
  if ("problem" in parsed) throw new UserError(parsed.problem);
  if (parsed.policy.notify.url !== null || parsed.policy.notify.token !== null)
    throw new UserError(
      "A fleet's policy cannot have \"notify\", since every member can read it. Set it in each machine's config.json.",
    );
  return parsed.policy;
}

/** What the fleet's admin does, straight on the database. It needs no core. */
export class FleetAdmin {
  readonly #url: string;
  readonly #client: pg.PoolClient;

  private constructor(url: string, client: pg.PoolClient) {
    this.#url = url;
    this.#client = client;
  }

  /** Runs `work` as one transaction. */
  static async run<T>(url: string, work: (admin: FleetAdmin) => Promise<T>): Promise<T> {
    const database = openPool(url);
    let client: pg.PoolClient | undefined;
    try {
      client = await database.connect();
      await client.query(`BEGIN; SET LOCAL lock_timeout = ${FLEET_ADMIN_WAIT_MS}`);
      const result = await work(new FleetAdmin(url, client));
      await client.query("COMMIT");
      return result;
    } catch (error) {
      if (error instanceof UserError) throw error;
      throw new UserError(
        codeOf(error) === "42P06"
          ? "That database already has a fleet."
          : `The fleet's database says: ${describeDatabaseError(error)}.`,
      );
    } finally {
      client?.release(true);
      await database.end();
    }
  }

  async init(text: string): Promise<void> {
    const limits = limitsOf(policyOf(text));
    await this.#client.query(FLEET_SCHEMA);
    await this.#client.query("INSERT INTO purser.fleet (format, policy, limits) VALUES ($1, $2, $3)", [
      FLEET_FORMATS.first,
      text,
      limits,
    ]);
    await this.#migrateFor(text);
  }

  async upgrade(): Promise<void> {
    const { format } = await this.#one<{ format: number }>("SELECT format FROM purser.fleet");
    if (!isKnownFormat(format)) throw new UserError("That fleet was set up by a newer Purser.");
    await this.#client.query(FLEET_FUNCTIONS);
  }

  async policyText(): Promise<string> {
    return (await this.#one<{ policy: string }>("SELECT policy FROM purser.fleet")).policy;
  }

  async setPolicy(text: string): Promise<void> {
    await this.#client.query("UPDATE purser.fleet SET policy = $1, limits = $2, version = version + 1", [
      text,
      limitsOf(policyOf(text)),
    ]);
    await this.#migrateFor(text);
  }

  /** In the transaction that sets the policy, so no Solana payment ever meets format 1. */
  async #migrateFor(text: string): Promise<void> {
    if (![...policyOf(text).networks.keys()].some(usesSecondKey)) return;
    await this.upgrade();
    await this.#client.query("UPDATE purser.fleet SET format = $1", [FLEET_FORMATS.withSolana]);
  }

  async setPaused(paused: boolean): Promise<void> {
    await this.#client.query("UPDATE purser.fleet SET paused = $1", [paused]);
  }

  /** Returns the member's URL, which is shown this once. A name that was removed can be added again, with a new password. */
  async add(name: string): Promise<string> {
    if (!/^[\w.-]{1,40}$/.test(name))
      throw new UserError("A member's name is up to 40 letters, digits, dots, - and _.");
    const role = roleFor(name);
    const added = await this.#client.query(
      "INSERT INTO purser.members AS m VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET role = $2 WHERE m.role IS NULL",
      [name, role],
    );
    if (added.rowCount === 0) throw new UserError(`The fleet already has a member named ${name}.`);
    return createMemberRole(this.#client, this.#url, role);
  }

  /** Its rows stay, and its holds go on counting. */
  async remove(name: string): Promise<void> {
    const { rows } = await this.#client.query<{ role: string; database: string }>(
      "SELECT role, current_database() AS database FROM purser.members WHERE name = $1 AND role IS NOT NULL",
      [name],
    );
    if (!rows[0]) throw new UserError(`The fleet has no member named ${name}.`);
    const [role, database] = [rows[0].role, rows[0].database].map(pg.escapeIdentifier);
    // One that holds the fleet's lock would otherwise go on holding it.
    await this.#client.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", [
      rows[0].role,
    ]);
    await this.#client.query("UPDATE purser.members SET role = NULL WHERE name = $1", [name]);
    await this.#client.query(`
      REVOKE ALL ON FUNCTION ${MEMBER_FUNCTIONS} FROM ${role};
      REVOKE ALL ON SCHEMA purser FROM ${role};
      REVOKE ALL ON DATABASE ${database} FROM ${role};
      DROP ROLE ${role}`);
  }

  async status(): Promise<FleetStatus> {
    const fleet = await this.#one<{ day: string; paused: boolean; cap: string; members: string[]; overdue: number }>(`
      SELECT to_char(purser.today(last_day), 'YYYY-MM-DD') AS day, paused, limits ->> 'day' AS cap,
        ARRAY(SELECT name FROM purser.members WHERE role IS NOT NULL ORDER BY name) AS members,
        (SELECT count(*)::integer FROM purser.reservations WHERE state = 'held' AND moved_at < now()) AS overdue
      FROM purser.fleet`);
    const spendBy = async (column: "member" | "host"): Promise<TotalView[]> => {
      const { rows } = await this.#client.query<{
        key: string;
        test: boolean;
        payments: number;
        spent: string | null;
        held: string | null;
      }>(
        `SELECT ${column} AS key, test, count(*)::integer AS payments,
           sum(counted) FILTER (WHERE state = 'settled') AS spent, sum(counted) FILTER (WHERE state = 'held') AS held
         FROM purser.reservations WHERE day = $1 AND counted > 0 GROUP BY 1, 2 ORDER BY sum(counted) DESC, 1`,
        [fleet.day],
      );
      return rows.map(({ spent, held, ...row }) => ({
        ...row,
        spentUsd: toUsd(spent ?? 0n),
        heldUsd: toUsd(held ?? 0n),
      }));
    };
    const { day, paused, members } = fleet;
    return {
      day,
      paused,
      dailyCapUsd: toUsd(fleet.cap),
      members,
      byMember: await spendBy("member"),
      byHost: await spendBy("host"),
      overdueHolds: fleet.overdue,
    };
  }

  /** For members that are gone: asks the chain about each expired hold. One whose nonce is used counts in full. */
  async release(transport: Transport): Promise<{ lapsed: number; settled: number; undecided: number }> {
    const policy = policyOf(await this.policyText());
    const { rows } = await this.#client.query<{ member: string; id: string; terms: AbandonedHold }>(
      "SELECT member, id, authorization_terms AS terms FROM purser.reservations WHERE state = 'held' AND moved_at < now()",
    );
    const access = { transport, endpointUrls: (network: string) => policy.networks.get(network) };
    const findings: { member: string; id: string; state: "lapsed" | "settled" }[] = [];
    for (const [network, holds] of Map.groupBy(rows, ({ terms }) => terms.network)) {
      const abandoned = holds.map(({ terms }) => terms);
      const endings = await railOf(network)
        .readEndings(access, network, abandoned)
        .catch(() => {
          throw new UserError(
            `${networkOf(network).name} cannot be read through the endpoints in the fleet's policy, so nothing was released.`,
          );
        });
      for (const [index, { member, id }] of holds.entries()) {
        const state = endings[index];
        if (state) findings.push({ member, id, state });
      }
    }
    await this.#client.query("SELECT FROM purser.fleet FOR UPDATE");
    await this.#client.query(
      `SELECT purser.set_state(member, id, f.state, NULL, NULL) FROM jsonb_to_recordset($1) AS f(member text, id uuid, state text)
       JOIN purser.reservations r USING (member, id) WHERE r.state = 'held'`,
      [JSON.stringify(findings)],
    );
    const lapsed = findings.filter(({ state }) => state === "lapsed").length;
    return { lapsed, settled: findings.length - lapsed, undecided: rows.length - findings.length };
  }

  async #one<T extends object>(text: string): Promise<T> {
    return (await this.#client.query<T>(text)).rows[0] as T;
  }
}
