import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { ZodError } from "zod";
import { NameError } from "../../ipc/names.ts";
import type { HttpSettings } from "../../ipc/owner-methods.ts";
import { isLoopback, siteOf } from "../../policy/hosts.ts";
import { readMandateClaim } from "../../policy/signed-mandate.ts";
import { systemClock, waitAtMost } from "../../system/clock.ts";
import { codeOf, UserError } from "../../system/errors.ts";
import { CONNECTIONS, DRAIN_MS, MAX_REQUEST_HEADER_BYTES, MAX_URL_LENGTH } from "../../system/limits.ts";
import { type AgentApi, createAgentApi } from "../agent/agent-api.ts";
import type { BrokenCore, Core } from "../core.ts";
import { parseMcpMessage } from "../mcp/object-body.ts";
import { MemoryLease } from "../memory.ts";
import { PAY_ROUTE } from "../program/headers.ts";
import { explainError } from "../rpc-server.ts";
import { sameSecret } from "../same-secret.ts";
import type { ApiFor } from "./mcp-exchange.ts";
import { McpSessions } from "./mcp-sessions.ts";
import { paidFetch } from "./paid-fetch.ts";
import { pay } from "./pay.ts";
import { readMessage } from "./read-message.ts";
import { reply } from "./reply.ts";

export interface HttpFront {
  url: string;
  /** Answers the calls that are in flight first. */
  close(): Promise<void>;
}

const MIN_TOKEN_LENGTH = 16;

/** Problems that the owner should hear of, and that stop no payment. */
const HARMLESS = ["chain_unreadable", "chain_catching_up", "hold_undecided", "unexplained_outflow"];

/** A web page can make a browser send requests here under a name of its own, or from an origin of its own. */
function isLocal(url: string): boolean {
  const parsed = URL.parse(url);
  return parsed !== null && parsed.username === "" && isLoopback(siteOf(parsed).host);
}

async function health(core: Core | BrokenCore, api: AgentApi, response: ServerResponse): Promise<void> {
  const { problems, wallet } = await api.status();
  const blocking = problems.map(({ code }) => code).filter((code) => !HARMLESS.includes(code));
  const required = !("fault" in core) && core.policies.current().accepted?.policy.requireMandate;
  await reply(response, blocking.length > 0 ? 503 : 200, {
    ready: blocking.length === 0,
    store: blocking.some((code) => code === "ledger_unavailable" || code === "fleet_unavailable")
      ? "unavailable"
      : "ready",
    payer: wallet?.address ?? null,
    profile: required ? "mandate-required" : "budget-only",
    problems: blocking,
  });
}

/** Opt-in HTTP on loopback. Every route that can spend needs a token. */
export async function serveHttp(
  core: Core | BrokenCore,
  { host, port, testOnly, payfetchDir, tokens }: HttpSettings,
): Promise<HttpFront> {
  if (!isLoopback(host))
    throw new UserError(`HTTP is served on loopback only, and ${host} is not that. Use 127.0.0.1.`);
  if (tokens.some(({ token }) => token.length < MIN_TOKEN_LENGTH))
    throw new UserError(`The HTTP token must be at least ${MIN_TOKEN_LENGTH} characters.`);
  const holders = await Promise.all(
    tokens.map(async ({ token, agent, mandate }) => {
      const client = { testOnly, payfetchDir, mandate: mandate === undefined ? null : await readMandateClaim(mandate) };
      const apiFor: ApiFor = (ownName, link) =>
        createAgentApi(core, { ...client, ...link, agent: () => agent || ownName || "http" });
      return { token, api: apiFor(undefined, {}), sessions: new McpSessions(apiFor, core.log) };
    }),
  );
  const anonymous = createAgentApi(core, { testOnly, payfetchDir, mandate: null, agent: () => "http" });

  async function route(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const refuse = (status: number, code: string, error: string): Promise<boolean> =>
      reply(response, status, { error, code });
    const { origin, authorization = "" } = request.headers;
    if (!isLocal(`http://${request.headers.host}`) || (origin !== undefined && !isLocal(origin)))
      return refuse(403, "forbidden_origin", "Host and Origin must be loopback.");
    // A browser sends no Origin for a link or an image, such as one in a merchant's page, and may add the token by itself.
    if (request.headers["sec-fetch-site"] === "cross-site")
      return refuse(403, "forbidden_origin", "A page from another site may not send requests here.");
    const path = request.url?.split("?")[0];
    if (path === "/healthz" && (request.method === "GET" || request.method === "HEAD"))
      return health(core, anonymous, response);
    if (path?.startsWith(PAY_ROUTE)) return pay(holders, request, response);
    const holder = holders.find(({ token }) =>
      sameSecret(authorization.replace(/^bearer +/i, "Bearer "), `Bearer ${token}`),
    );
    if (!holder) {
      response.setHeader("www-authenticate", "Bearer");
      return refuse(401, "unauthorized", "Send the token as Authorization: Bearer TOKEN.");
    }
    if (path !== "/mcp" && !(path === "/paid-fetch" && request.method === "POST"))
      return refuse(404, "not_found", "The routes are /pay/URL, POST /paid-fetch, GET /healthz and /mcp.");
    if (request.method !== "POST") return holder.sessions.handle(request, response, undefined);
    const agent = holder.api.agent();
    const read = await readMessage(request, core.memory, agent, path === "/mcp" ? parseMcpMessage : undefined);
    if (Array.isArray(read)) return refuse(...read);
    const lease = new MemoryLease(core.memory, agent, read.room);
    const answered =
      path === "/mcp"
        ? holder.sessions.handle(request, response, read.message, lease)
        : paidFetch(holder.api, read.message, response);
    return answered.finally(() => lease.end());
  }

  const inFlight = new Set<Promise<unknown>>();
  // Under /pay/ the head of a request is the merchant's URL and headers.
  const maxHeaderSize = MAX_URL_LENGTH + MAX_REQUEST_HEADER_BYTES;
  const server = createServer({ maxHeaderSize }, (request, response) => {
    const handled: Promise<unknown> = route(request, response).catch((error: unknown): unknown => {
      const [status, code] =
        error instanceof ZodError || error instanceof NameError ? [400, "invalid_request"] : [500, "internal_error"];
      return response.headersSent
        ? response.destroy()
        : reply(response, status, { error: explainError(error, core.log), code });
    });
    // MCP's open event stream is no call, and would never end.
    if (request.method === "POST" || request.url?.startsWith(PAY_ROUTE)) inFlight.add(handled);
    void handled.then(() => inFlight.delete(handled));
  });
  server.maxConnections = CONNECTIONS.pool;
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new UserError(`Purser cannot listen on ${host}:${port} (${codeOf(error)}).`);
  });

  async function close(): Promise<void> {
    core.closers.delete(close);
    server.close();
    const answered = Promise.all(inFlight);
    const payments = "fault" in core ? Promise.resolve() : core.purchases.sent();
    await Promise.race([answered, payments.then(() => waitAtMost(systemClock, DRAIN_MS, answered))]);
    await Promise.all(holders.map(({ sessions }) => sessions.close()));
    server.closeAllConnections();
  }
  core.closers.add(close);
  return { url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`, close };
}
