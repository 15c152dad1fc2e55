import { JSONRPCClient, type JSONRPCResponse } from "json-rpc-2.0";
import { parseRequest, readLines } from "../ipc/lines.ts";
import { type Action, type LinkLine, REMOTE_PROTOCOL, type RemoteMethods } from "../ipc/remote-methods.ts";
import { UserError } from "../system/errors.ts";
import { neutralise } from "../system/inert.ts";
import { REMOTE_LINK, SECOND } from "../system/limits.ts";
import { signAction, type TrayKey } from "./signing.ts";
import { type Address, explainExit, isRefusedLogin, type LinkOptions, spawnSsh } from "./ssh.ts";

const MISBEHAVED = "That machine sent something that Purser does not send, so the connection was closed.";

/** Words from the other machine, for showing. */
function theirWords(text: unknown): string {
  return typeof text === "string" ? neutralise(text.trim().slice(-REMOTE_LINK.saidLength)) : "";
}

/**
 * One run of `ssh` to one machine. That machine is not trusted: it can call nothing here, and what it sends unasked,
 * or at too great a length, ends the connection.
 */
export class Session {
  /** Resolves when its core answers, which may be long after `onWaiting`. */
  readonly ready: Promise<void>;
  /** Resolves with why it ended. */
  readonly closed: Promise<string>;
  hasEndedCleanly = false;
  readonly #key: TrayKey;
  readonly #client: JSONRPCClient;
  readonly #ended = Promise.withResolvers<string>();
  readonly #asked = new Set<unknown>();
  #session: unknown;
  #seq = 0;
  #said = "";
  #why: string | undefined;

  constructor(address: Address, key: TrayKey, options: LinkOptions & { onWaiting?(): void }) {
    this.#key = key;
    const ssh = spawnSsh(address, options);
    const linked = Promise.withResolvers<void>();
    const silence = options.interactive
      ? undefined
      : setTimeout(() => this.close("That machine did not answer."), REMOTE_LINK.startMs);
    this.#client = new JSONRPCClient((request) => {
      if (this.#why !== undefined) throw new UserError(this.#why);
      this.#asked.add(request.id);
      ssh.stdin.write(`${JSON.stringify(request)}\n`);
    });
    this.closed = this.#ended.promise.then((why) => {
      clearTimeout(silence);
      ssh.kill();
      for (const stream of [ssh.stdin, ssh.stdout, ssh.stderr]) stream.destroy();
      this.#client.rejectAllPendingRequests(why);
      linked.reject(new UserError(why));
      return why;
    });
    this.ready = linked.promise.then(async () => {
      this.#session = await this.call("session");
    });

    let [unaskedBytes, unaskedLines] = [0, 0];
    let hasWaited = false;
    const wait = (): void => {
      // A link that was told to start the core never waits for one, and whoever asked would wait with it for ever.
      if (options.start) this.close(MISBEHAVED);
      else if (!hasWaited) options.onWaiting?.();
      hasWaited = true;
    };
    const unasked = (bytes: number): void => {
      unaskedBytes += bytes;
      if (unaskedBytes > REMOTE_LINK.unaskedBytes) this.close(MISBEHAVED);
    };
    const onLine = (line: string): void => {
      const message = (parseRequest(line) ?? {}) as JSONRPCResponse | LinkLine;
      if (this.#asked.delete((message as JSONRPCResponse).id)) {
        unaskedLines--;
        this.#client.receive(message as JSONRPCResponse);
      } else unasked(line.length);
      const hello = message as LinkLine;
      if (hello.purserLink === undefined || this.#session !== undefined) return;
      clearTimeout(silence);
      if (hello.purserLink === "waiting") wait();
      else if (hello.protocol === REMOTE_PROTOCOL) linked.resolve();
      else this.close("The two machines run versions of Purser that cannot work together. Upgrade the older one.");
    };
    const tooLong = (): void => this.close(MISBEHAVED);
    readLines(ssh.stdout, onLine, tooLong, (bytes, isWhole) => {
      // Counted here, since blank lines never reach `onLine`.
      if (isWhole) unaskedLines++;
      if (bytes > REMOTE_LINK.messageBytes || unaskedLines > REMOTE_LINK.unaskedLines) tooLong();
      return undefined;
    });
    ssh.stderr.on("data", (chunk: Buffer) => {
      this.#said = theirWords(`${this.#said} ${chunk}`);
      unasked(chunk.length);
    });
    ssh.stdin.on("error", () => {});
    ssh.on("error", () => this.close("`ssh` could not be run. Install OpenSSH's client."));
    ssh.on("close", (code) => {
      this.hasEndedCleanly = code === 0;
      this.close(explainExit(address, code, this.#said));
    });
  }

  get wasRefusedLogin(): boolean {
    return this.#session === undefined && isRefusedLogin(this.#said);
  }

  /** Whatever it resolves with is still to be checked. */
  async call<Name extends keyof RemoteMethods>(
    method: Name,
    ...[params]: Parameters<RemoteMethods[Name]>
  ): Promise<unknown> {
    const seconds = REMOTE_LINK.answerMs / SECOND;
    const timer = setTimeout(() => this.close(`That machine has not answered for ${seconds} s.`), REMOTE_LINK.answerMs);
    try {
      return await this.#client.request(method, params ?? {});
    } catch (error) {
      throw new UserError(this.#why ?? theirWords((error as Error).message));
    } finally {
      clearTimeout(timer);
    }
  }

  /** False if the machine says that it is too late. */
  async act(method: Action["method"], params: object = {}, shown?: string): Promise<boolean> {
    const action = JSON.stringify({ session: this.#session, seq: ++this.#seq, method, params, shown });
    const signature = signAction(action, this.#key);
    return (await this.call("act", { publicKey: this.#key.publicKey, action, signature })) !== false;
  }

  close(why = "The connection was closed."): void {
    this.#why ??= why;
    this.#ended.resolve(why);
  }
}
