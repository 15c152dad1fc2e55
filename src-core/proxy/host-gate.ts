import { statSync } from "node:fs";
import { LRUCache } from "lru-cache";
import type { HostRefusal } from "../ipc/agent-methods.ts";
import type { AgentConnection } from "../library/connection.ts";
import { messageOf } from "../system/errors.ts";
import { RUN } from "../system/limits.ts";

export const CORE_UNAVAILABLE = "core_unavailable";

/** Applies the policy's host lists. The core judges, and a yes is remembered until the policy's file changes or a moment passes. */
export class HostGate {
  readonly #connect: () => Promise<AgentConnection>;
  readonly #policyFile: string;
  readonly #allowedAt = new LRUCache<string, number>({ max: RUN.rememberedHosts });
  readonly #open = new Set<{ origin: string; cut(): void }>();
  readonly #timer = setInterval(() => this.#review(), RUN.hostCheckMs).unref();
  #connection: Promise<AgentConnection> | undefined;
  #stamp = "";

  constructor(connect: () => Promise<AgentConnection>, policyFile: string) {
    this.#connect = connect;
    this.#policyFile = policyFile;
  }

  /** With no core to ask, nothing passes. */
  async check(origin: string): Promise<HostRefusal | null> {
    this.#noticeEdit();
    const [stamp, now] = [this.#stamp, performance.now()];
    if (now - (this.#allowedAt.get(origin) ?? -Infinity) < RUN.hostCheckMs) return null;
    // The first try may be the one to find that the core has gone.
    const refusal = await this.#ask(origin)
      .catch(() => this.#ask(origin))
      .catch((error: unknown) => ({ code: CORE_UNAVAILABLE, message: messageOf(error) }));
    if (!refusal && stamp === this.#stamp) this.#allowedAt.set(origin, now);
    return refusal;
  }

  /** Cuts something that stays open, if the owner bars its host before it closes. */
  watch(origin: string, stream: { destroy(): unknown; once(event: "close", listener: () => void): unknown }): void {
    const entry = { origin, cut: () => stream.destroy() };
    this.#open.add(entry);
    stream.once("close", () => this.#open.delete(entry));
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    (await this.#connection?.catch(() => undefined))?.link.socket.destroy();
  }

  async #ask(url: string): Promise<HostRefusal | null> {
    this.#connection ??= this.#connect();
    const connection = this.#connection;
    try {
      return await (await connection).call("checkHost", { url });
    } catch (error) {
      if (this.#connection === connection) this.#connection = undefined;
      (await connection).link.socket.destroy();
      throw error;
    }
  }

  #noticeEdit(): void {
    let stamp = "unreadable";
    try {
      const { ino, size, ctimeMs } = statSync(this.#policyFile);
      stamp = `${ino} ${size} ${ctimeMs}`;
    } catch {
      // An agent in a container cannot see the file, and learns of an edit a moment later.
    }
    if (stamp !== this.#stamp) this.#allowedAt.clear();
    this.#stamp = stamp;
  }

  #review(): void {
    for (const [origin, entries] of Map.groupBy(this.#open, ({ origin }) => origin))
      void this.check(origin).then((refusal) => {
        if (refusal?.code.startsWith("host_")) for (const { cut } of entries) cut();
      });
  }
}
