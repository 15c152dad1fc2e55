import { createHmac, hash, pbkdf2Sync, randomBytes } from "node:crypto";
import pg from "pg";
import { FLEET_TIMEOUT_MS } from "../system/limits.ts";
import { configOf } from "./database.ts";
import { MEMBER_FUNCTIONS } from "./schema.ts";

interface Server {
  database: string;
  /** The role that the admin logged in as. */
  admin: string;
  isNeon: boolean;
}

/** The form in which PostgreSQL stores a password. Sent this way, the password itself cannot reach the server's log. */
function scramVerifier(password: string): string {
  const [salt, iterations] = [randomBytes(16), 4096];
  const salted = pbkdf2Sync(password, salt, iterations, 32, "sha256");
  const key = (name: string): Buffer => createHmac("sha256", salted).update(name).digest();
  return `SCRAM-SHA-256$${iterations}:${salt.toString("base64")}$${hash("sha256", key("Client Key"), "base64")}:${key("Server Key").toString("base64")}`;
}

/** Roles belong to the whole server, which may hold several fleets. */
export function roleFor(member: string): string {
  return `purser_${member.toLowerCase().replace(/\W/g, "_")}_${randomBytes(4).toString("hex")}`;
}

/** A member comes in the way that the admin did, which may be a pooler with names of its own. */
function memberUrl(adminUrl: string, server: Server, role: string, password: string): string {
  const { user: login = "", database } = configOf(adminUrl);
  // Supabase's pooler finds the project by what follows the role in the user's name: `postgres.PROJECT`.
  const user = role + (login.startsWith(server.admin) ? login.slice(server.admin.length) : "");
  const url = new URL(adminUrl);
  for (const own of ["user", "password", "sslcert", "sslkey"]) url.searchParams.delete(own);
  // With none named, the member's would be one called after its role.
  if (!database) url.pathname = `/${encodeURIComponent(server.database)}`;
  if (url.host) [url.username, url.password] = [encodeURIComponent(user), password];
  else url.search += `&${new URLSearchParams({ user, password })}`;
  return url.href;
}

/** Makes a role that can call the member's functions and nothing else, and returns the URL that logs in as it. */
export async function createMemberRole(client: pg.ClientBase, adminUrl: string, role: string): Promise<string> {
  const { rows } = await client.query<Server>(`
    SELECT current_database() AS database, session_user AS admin, to_regrole('neon_superuser') IS NOT NULL AS "isNeon"`);
  const server = rows[0] as Server;
  const password = randomBytes(24).toString("base64url");
  // Neon refuses a hashed password. The admin is named because a grant to CURRENT_USER crashes some of Supabase's servers.
  await client.query(`
    CREATE ROLE ${role} LOGIN PASSWORD ${pg.escapeLiteral(server.isNeon ? password : scramVerifier(password))};
    ALTER ROLE ${role} SET synchronous_commit = on;
    ALTER ROLE ${role} SET idle_in_transaction_session_timeout = ${FLEET_TIMEOUT_MS};
    GRANT ${role} TO ${pg.escapeIdentifier(server.admin)};
    GRANT CONNECT ON DATABASE ${pg.escapeIdentifier(server.database)} TO ${role};
    GRANT USAGE ON SCHEMA purser TO ${role};
    GRANT EXECUTE ON FUNCTION ${MEMBER_FUNCTIONS} TO ${role}`);
  return memberUrl(adminUrl, server, role, password);
}
