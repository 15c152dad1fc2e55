import { setTimeout as sleep } from "node:timers/promises";
import { type Action, NOT_PAIRED } from "../src-core/ipc/remote-methods.ts";
import type { Machine } from "../src-core/remote/machines.ts";
import { PollPace } from "../src-core/remote/poll-pace.ts";
import { readState } from "../src-core/remote/read-state.ts";
import { Session } from "../src-core/remote/session.ts";
import { messageOf } from "../src-core/system/errors.ts";
import { REMOTE_LINK } from "../src-core/system/limits.ts";
import type { MachineView } from "./bridge.ts";

/** Keeps the tray connected to one other machine, and holds its latest picture of it. */
export class MachineLink {
  readonly machine: Machine;
  view: MachineView;
  readonly #onChange: () => void;
  readonly #pace = new PollPace();
  #session: Session | undefined;
  /** Ends the wait before the next try. */
  #hurry = new AbortController();
  #startsCore = false;
  #isStopped = false;

  constructor(machine: Machine, onChange: () => void) {
    const { id, name, destination } = machine;
    this.machine = machine;
    this.view = { id, name, destination, link: "connecting", problem: null, seenTs: null, state: null };
    this.#onChange = onChange;
    void this.#run();
  }

  async act(method: Action["method"], params?: object, shown?: string): Promise<boolean> {
    if (!this.#session || !this.view.state) throw new Error(`${this.machine.name} cannot be reached.`);
    this.#pace.answered();
    return this.#session.act(method, params, shown);
  }

  /** After sleep a connection is dead and does not know it yet. */
  reconnect({ startsCore = false } = {}): void {
    this.#startsCore = startsCore;
    this.#hurry.abort();
    this.#session?.close();
  }

  stop(): void {
    this.#isStopped = true;
    this.reconnect();
  }

  async #run(): Promise<void> {
    const { firstRetryMs, longestRetryMs, refusedRetryMs } = REMOTE_LINK;
    for (let waitMs: number = firstRetryMs; !this.#isStopped; waitMs = Math.min(2 * waitMs, longestRetryMs)) {
      const startedAt = performance.now();
      this.#hurry = new AbortController();
      const onWaiting = (): void => this.#show({ link: "stopped", problem: null });
      const session = new Session(this.machine, this.machine.key, { start: this.#startsCore, onWaiting });
      [this.#session, this.#startsCore] = [session, false];
      const problem = await this.#follow(session).catch(messageOf);
      session.close();
      const { signal } = this.#hurry;
      // A core that stops ends the link too, and the next try will say so.
      if (signal.aborted || (this.view.link === "connected" && session.hasEndedCleanly))
        this.#show({ link: "connecting", problem: null, state: null });
      else this.#show({ link: problem === NOT_PAIRED ? "unpaired" : "unreachable", problem, state: null });
      if (signal.aborted || performance.now() - startedAt > 2 * longestRetryMs) waitMs = firstRetryMs;
      const needsOwner = problem === NOT_PAIRED || session.wasRefusedLogin;
      await sleep(needsOwner ? refusedRetryMs : waitMs, undefined, { signal }).catch(() => {});
    }
  }

  async #follow(session: Session): Promise<never> {
    await session.ready;
    await session.act("open");
    for (let after = 0; ; ) {
      const state = readState(await session.call("state", { after }), this.machine.id, Date.now());
      this.#show({ link: "connected", problem: null, seenTs: Date.now(), state });
      after = state.version;
      await sleep(this.#pace.waitAfter(state, performance.now()), undefined, { signal: this.#hurry.signal });
    }
  }

  #show(changes: Partial<MachineView>): void {
    this.view = { ...this.view, ...changes };
    if (!this.#isStopped) this.#onChange();
  }
}
