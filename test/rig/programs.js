import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createClient, wrapFetchWithPayment } from "../../dist/index.js";
import { AGENT, libraryOptions } from "./callers.js";
import { needs } from "./needs.js";
import { buyThroughProxy, startRun } from "./run.js";

/**
 * Programs that a test can stop at any point of an answer. `start(url, { method, headers, body, intentId, user, client })`
 * begins a call and returns a `Call`.
 */

export const PYTHON = existsSync("/usr/bin/python3") ? "/usr/bin/python3" : "python3";

const given = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));

export const namesAsHeaders = ({ intentId, user, client }) =>
  given({ "Purser-Intent": intentId, "Purser-User": user, "Purser-Client": client });

export const namesAsVariables = ({ user, client }) => given({ PURSER_USER: user, PURSER_CLIENT: client });

/** The flags that curl and `purser fetch` have in common. */
export const requestFlags = ({ method, headers = {}, body }) => [
  ...(method ? ["-X", method] : []),
  ...Object.entries(headers).flatMap((header) => ["-H", header.join(": ")]),
  ...(body ? ["-d", body] : []),
];

/** A call under way. `text` is what the program has of the body so far, and `ended` resolves with all that it got. */
export class Call extends EventEmitter {
  text = "";
  #stop;

  /** `stop(how)` makes the program leave, and resolves once the core can know that. */
  constructor(pieces, stop) {
    super();
    this.#stop = stop;
    this.ended = this.#read(pieces);
  }

  async #read(pieces) {
    try {
      for await (const piece of pieces) {
        this.text += Buffer.from(piece);
        this.emit("text");
      }
    } catch (error) {
      this.error = error;
    }
    return this.text;
  }

  /** Resolves once the program has this text, or has ended without it. */
  async hears(wanted) {
    const ended = this.ended.then(() => "ended");
    while (!this.text.includes(wanted)) if ((await Promise.race([once(this, "text"), ended])) === "ended") return;
  }

  leave(how) {
    return this.#stop(how);
  }
}

function callOf(owner, child, signal, roundTrip) {
  owner.onClose(() => child.kill("SIGKILL"));
  const closed = once(child, "close");
  async function* output() {
    yield* child.stdout;
    const [code, signal] = await closed;
    if (code !== 0) throw new Error(`The program ended with ${code ?? signal}.`);
  }
  return new Call(output(), async () => {
    child.kill(signal);
    await closed;
    await roundTrip();
  });
}

/** The core answers this only after it has read what was sent to it before. */
export const throughCore = (owner) => createClient(libraryOptions(owner)).receipts({ limit: 1 });

/** `command(url, request)` is run with the variables of one `purser run`, which outlives it. */
const underRun = (need, command) => async (owner) => {
  needs(need);
  const { proxy } = await startRun(owner, ["--agent", AGENT]);
  async function roundTrip() {
    // The proxy answers a wrong password by itself.
    await buyThroughProxy(proxy.replace(/:\w+@/, ":wrong@"), proxy.replace(/\/\/.*@/, "//"));
    await throughCore(owner);
  }
  return {
    start(url, { headers, ...request } = {}) {
      const [file, ...args] = command(url, { ...request, headers: { ...headers, ...namesAsHeaders(request) } });
      const child = spawn(file, args, { env: { PATH: process.env.PATH, http_proxy: proxy } });
      return callOf(owner, child, "SIGKILL", roundTrip);
    },
  };
};

const LIBRARY_LEAVES = {
  abort: (controller) => controller.abort(),
  timeout: (controller) => controller.abort(new DOMException("The time is up.", "TimeoutError")),
  cancel: (_, reader) => reader.cancel(),
  "abort, then cancel"(controller, reader) {
    controller.abort();
    return reader.cancel().catch(() => {});
  },
};

export const PROGRAMS = {
  "the library": async (owner) => ({
    start(url, { statusOnly, readsOnce, ...request } = {}) {
      const controller = new AbortController();
      let reader;
      async function* body() {
        const paidFetch = wrapFetchWithPayment(null, libraryOptions(owner));
        const response = await paidFetch(url, { ...request, signal: controller.signal });
        if (statusOnly) {
          controller.abort();
          return yield String(response.status);
        }
        reader = response.body.getReader();
        for (let read = await reader.read(); !read.done; read = await reader.read()) {
          yield read.value;
          if (readsOnce) return;
        }
      }
      const call = new Call(body(), async (how = "abort") => {
        await LIBRARY_LEAVES[how](controller, reader);
        await call.ended;
        await throughCore(owner);
      });
      return call;
    },
  }),

  "curl under purser run": underRun("unix", (url, request) => [
    "curl",
    "-sN",
    ...(request.flags ?? []),
    ...requestFlags(request),
    url,
  ]),

  "Python under purser run": underRun("debian", (url, request) => [
    PYTHON,
    join(import.meta.dirname, "ask.py"),
    JSON.stringify({ url, ...request }),
  ]),

  "purser fetch": async (owner) => ({
    start(url, { intentId, user, client, ...request } = {}) {
      const names = Object.entries(given({ "--intent-id": intentId, "--user": user })).flat();
      const env = { PURSER_AGENT: AGENT, ...namesAsVariables({ client }) };
      const child = owner.spawn(["fetch", url, "-s", ...requestFlags(request), ...names], { env });
      return callOf(owner, child, "SIGINT", () => throughCore(owner));
    },
  }),
};

export const EVERY_PROGRAM = Object.keys(PROGRAMS);
