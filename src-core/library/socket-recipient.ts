import type { FetchParams } from "../ipc/agent-methods.ts";
import { Recipient } from "../ipc/recipient.ts";
import type { FetchView } from "../ipc/views.ts";
import { LEAVING_MS } from "../system/limits.ts";
import type { Departure } from "../system/shapes.ts";
import type { AgentConnection } from "./connection.ts";

const open = new Set<SocketRecipient>();
/** Leavings that the core has yet to acknowledge. A retry waits for them, or it would look like a second caller. */
const untold = new Set<Promise<unknown>>();

function leaveAll(): void {
  for (const recipient of open) recipient.leave("close");
}

/** How much of one answer its caller has been handed. The library, `purser run` and `purser fetch` each tell the core through this. */
export class SocketRecipient extends Recipient {
  #connection: AgentConnection | undefined;

  /** Makes the call. Undefined if its caller left before it began. */
  async fetch(connection: AgentConnection, params: FetchParams): Promise<FetchView | undefined> {
    if (untold.size > 0) await Promise.all(untold);
    if (this.hasLeft) return void connection.link.socket.destroy();
    this.#connection = connection;
    if (open.add(this).size === 1) process.on("exit", leaveAll);
    return connection.call("fetch", params);
  }

  async received(): Promise<void> {
    const connection = this.#end();
    if (!connection) return;
    connection.link.socket.resume();
    await connection.call("received").catch(() => {});
    connection.keep();
  }

  protected tell(departure: Departure): void {
    const connection = this.#end();
    if (!connection) return;
    const { socket } = connection.link;
    socket.resume();
    setTimeout(() => socket.destroy(), LEAVING_MS).unref();
    const told: Promise<unknown> = connection
      .call("left", departure)
      .catch(() => {})
      .then(() => untold.delete(told) && socket.destroy());
    untold.add(told);
    this.told = told;
  }

  #end(): AgentConnection | undefined {
    const connection = this.#connection;
    this.#connection = undefined;
    if (open.delete(this) && open.size === 0) process.off("exit", leaveAll);
    return connection;
  }
}
