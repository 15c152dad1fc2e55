import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { createServer } from "node:net";
import * as z from "zod";
import { type AgentApi, createAgentApi } from "../api/agent/agent-api.ts";
import { toLimit } from "../api/agent/arguments.ts";
import { serveAgentRpc } from "../api/agent/serve-agent-rpc.ts";
import { type BrokenCore, type Core, working } from "../api/core.ts";
import { serveMcp } from "../api/mcp/serve-mcp.ts";
import { serveCli } from "../api/owner/serve-cli.ts";
import { serveTray } from "../api/owner/serve-tray.ts";
import { explainError, notify } from "../api/rpc-server.ts";
import { sameSecret } from "../api/same-secret.ts";
import type { Stopping } from "../ipc/hello.ts";
import { PROTOCOL, protocolMismatch, type Welcome } from "../ipc/hello.ts";
import { parseLine } from "../ipc/lines.ts";
import { Link } from "../ipc/link.ts";
import { readNames } from "../ipc/names.ts";
import type { OwnerNotices } from "../ipc/owner-methods.ts";
import { ownerProofOf } from "../ipc/owner-proof.ts";
import { parseHostPattern } from "../policy/hosts.ts";
import { readMandateClaim } from "../policy/signed-mandate.ts";
import { UserError } from "../system/errors.ts";
import { replaceFile } from "../system/files.ts";
import { COMMAND_GRACE_MS, CONNECTIONS, HELLO_TIMEOUT_MS, RUN, SHORT_MESSAGE_BYTES } from "../system/limits.ts";
import { isSharedWithGroup } from "../system/platform.ts";
import { Semaphore } from "../system/semaphore.ts";
import { VERSION } from "../system/version.ts";
import { listenAt } from "./socket-file.ts";

const anyHello = z.looseObject(
  { protocol: z.number("The first line must be Purser's hello") },
  "The first line must be Purser's hello",
);

const wallet = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("key"), source: z.enum(["environment", "key_file"]), key: z.string() }),
  z.object({
    kind: z.literal("cdp"),
    apiKeyId: z.string(),
    apiKeySecret: z.string(),
    walletSecret: z.string(),
    accountName: z.string(),
  }),
]);

const limit = z.number().nonnegative().optional();
const host = z.string().transform((text, context) => {
  const pattern = parseHostPattern(text);
  if (!pattern) context.addIssue("Expected a host");
  return pattern ?? z.NEVER;
});
const run = z
  .object({
    id: z.uuid(),
    agent: z.string().optional(),
    hosts: z.array(host).optional(),
    maxUsd: limit,
    budgetUsd: limit,
  })
  .transform(({ maxUsd, budgetUsd, ...rest }) => ({
    ...rest,
    maxMicroUsd: toLimit(maxUsd),
    budgetMicroUsd: toLimit(budgetUsd),
  }));

const agentHello = z.object({
  channel: z.enum(["mcp", "rpc", "bridge"]),
  server: z.object({ url: z.string(), headers: z.record(z.string(), z.string()) }).optional(),
  wallet: wallet.optional(),
  ownerProof: z.string().optional(),
  testOnly: z.boolean().default(false),
  mandate: z.string().max(16_384).optional(),
  agent: z.string().optional(),
  connection: z.string().max(100).optional(),
  client: z.string().optional(),
  user: z.string().optional(),
  fromPayfetch: z.boolean().default(false),
  payfetchDir: z.string().max(4096).optional(),
  runs: z.array(run).max(RUN.depth, `At most ${RUN.depth} runs may be inside one another`).optional(),
});

const ownerHello = z.object({
  channel: z.enum(["tray", "remote", "cli", "stop"]),
  secret: z.string(),
  wallet: wallet.optional(),
  desktop: z
    .object({
      variables: z.record(z.string(), z.string()),
      tray: z.object({ command: z.string(), args: z.array(z.string()) }).optional(),
    })
    .optional(),
});

/** Checks a hello, and returns what serves the connection once it has been welcomed. */
type Admit = (hello: z.infer<typeof anyHello>, link: Link) => Promise<() => void>;

/** Waits for these links to close, and cuts off those that take longer than `ms`. */
async function closedWithin(links: Iterable<Link>, ms: number): Promise<void> {
  const timer = setTimeout(() => {
    for (const { socket } of links) socket.destroy();
  }, ms);
  for (const { closed } of links) await closed;
  clearTimeout(timer);
}

/** The two sockets, each with its own hello and its own tables. */
export class Sockets {
  readonly #core: Core | BrokenCore;
  readonly #onStop: () => void;
  readonly #secret = randomBytes(32).toString("base64url");
  readonly #unlisteners: (() => void)[] = [];
  readonly #links = new Set<Link>();
  /** These wait for the core's very end. Each is with what it was last told. */
  readonly #stoppers = new Map<Link, string>();
  readonly #connections = new Semaphore(CONNECTIONS);
  readonly #trays = new Set<Link>();
  /** Connections that last for one command or a few calls of the library, and are not made again if they are cut. */
  readonly #commands = new Set<Link>();
  readonly #agents = new Map<Link, () => string>();
  readonly #stopping = new AbortController();

  constructor(core: Core | BrokenCore, onStop: () => void) {
    this.#core = core;
    this.#onStop = onStop;
    setMaxListeners(0, this.#stopping.signal);
  }

  get connections(): number {
    return this.#links.size;
  }

  async listen(): Promise<void> {
    const { paths } = this.#core;
    replaceFile(paths.secret, this.#secret);
    await this.#listen(paths.ownerSocket, 0o600, this.#admitOwner);
    await this.#listen(paths.agentSocket, isSharedWithGroup(paths.agent) ? 0o660 : 0o600, this.#admitAgent);
  }

  /** Takes no new connection. Those that are open go on. */
  stopListening(): void {
    for (const unlisten of this.#unlisteners.splice(0)) unlisten();
    this.#stopping.abort();
  }

  /** So that a tray does not start another core at once. */
  tellTraysOfStop(): void {
    for (const link of this.#trays) notify<OwnerNotices>(link)("stopping", {});
  }

  /** For a core that makes way for another. A command that it has just welcomed would otherwise fail for no reason. */
  letCommandsFinish(): Promise<void> {
    return closedWithin(this.#commands, COMMAND_GRACE_MS);
  }

  /** Sends what is still to be sent, and gives the other side a moment to say that it arrived. */
  async hangUp(): Promise<void> {
    const links = [...this.#links].filter((link) => !this.#stoppers.has(link));
    for (const { socket } of links) socket.end();
    await closedWithin(links, 1000);
  }

  tellStoppers(stopping: Stopping): void {
    const line = JSON.stringify(stopping);
    for (const [link, told] of this.#stoppers) if (told !== line) this.#stoppers.set(link, line) && link.sendLine(line);
  }

  releaseStoppers(): void {
    for (const { socket } of this.#stoppers.keys()) socket.destroy();
  }

  readonly #admitAgent: Admit = async (input, link) => {
    if (input.protocol !== PROTOCOL) throw new UserError(protocolMismatch(input.protocol));
    const hello = agentHello.parse(input);
    const place = this.#connections.tryTake(hello.agent ?? hello.connection ?? "", 1);
    if (!place) throw new UserError(`The core already has ${CONNECTIONS.pool} connections.`);
    void link.closed.then(() => place.release());
    const core = this.#core;
    if (hello.wallet && !("fault" in core)) {
      const isOwner = sameSecret(hello.ownerProof ?? "", ownerProofOf(this.#secret));
      await core.wallet.claim(hello.wallet, isOwner ? "owner" : "agent");
    }
    const client = {
      testOnly: hello.testOnly,
      payfetchDir: hello.payfetchDir,
      connection: hello.connection,
      closed: link.closed,
      names: readNames(hello),
      runs: hello.runs,
      mandate: hello.mandate === undefined ? null : await readMandateClaim(hello.mandate),
    };
    const apiFor = (ownName: () => string | undefined): AgentApi => {
      const agent = (): string => hello.agent || ownName() || "unnamed";
      if (!link.socket.destroyed) this.#agents.set(link, agent);
      return createAgentApi(core, { ...client, agent });
    };
    if (hello.channel === "bridge") {
      const [live, server] = [working(core), hello.server ?? { url: "", headers: {} }];
      const request = live.http.read(server);
      if ("code" in request) throw new UserError(`The server cannot be used: ${request.message}`);
      const { serveBridge } = await import("../api/mcp/serve-bridge.ts");
      return () => serveBridge(link, live, server, apiFor);
    }
    if (hello.channel === "mcp") return () => serveMcp(link, apiFor, core.log, hello.fromPayfetch);
    const api = apiFor(() => undefined);
    return () => serveAgentRpc(link, api, core.log, this.#stopping.signal);
  };

  readonly #admitOwner: Admit = async (input, link) => {
    const hello = ownerHello.parse(input);
    if (!sameSecret(hello.secret, this.#secret)) throw new UserError("The secret is wrong.");
    // Any version can stop any other, or an upgrade could not go on.
    if (hello.channel === "stop") {
      this.#stoppers.set(link, "");
      return this.#onStop;
    }
    if (input.protocol !== PROTOCOL) throw new UserError(protocolMismatch(input.protocol));
    const core = this.#core;
    if (hello.desktop) core.desktop.remember(hello.desktop);
    if (hello.wallet && !("fault" in core)) await core.wallet.claim(hello.wallet, "owner");
    if (hello.channel === "cli")
      return () => serveCli(link, core, () => [...this.#agents.values()].map((name) => name()));
    if (hello.channel === "tray") {
      this.#trays.add(link);
      return () => serveTray(link, core);
    }
    const { serveRemote } = await import("../api/owner/serve-remote.ts");
    return () => serveRemote(link, core);
  };

  async #listen(path: string, mode: number, admit: Admit): Promise<void> {
    const server = createServer((socket) => void this.#greet(new Link(socket), admit));
    this.#unlisteners.push(await listenAt(server, path, mode));
  }

  async #greet(link: Link, admit: Admit): Promise<void> {
    const core = this.#core;
    this.#links.add(link);
    void link.closed.then(() => {
      this.#links.delete(link);
      this.#trays.delete(link);
      this.#commands.delete(link);
      this.#agents.delete(link);
    });
    const welcome: Welcome = { protocol: PROTOCOL, version: VERSION };
    const timer = setTimeout(() => link.socket.destroy(), HELLO_TIMEOUT_MS);
    // No long message is read until there is something to serve it. A hello that is one runs out of time.
    const greeted = Promise.withResolvers<void>();
    link.pace = (bytes) => (bytes > SHORT_MESSAGE_BYTES ? greeted.promise : undefined);
    try {
      const line = await link.nextLine();
      if (line === undefined) return;
      const hello = anyHello.parse(parseLine(line));
      if (hello.channel === "rpc" || hello.channel === "cli") this.#commands.add(link);
      const serve = await admit(hello, link);
      link.send(welcome);
      link.pace = undefined;
      serve();
      greeted.resolve();
    } catch (error) {
      link.send({ ...welcome, error: explainError(error, core.log) });
      link.socket.destroySoon();
    } finally {
      clearTimeout(timer);
    }
  }
}
