import type { RemoteState } from "../ipc/remote-methods.ts";
import { MAX_WAITING_APPROVALS, REMOTE_LINK } from "../system/limits.ts";

/**
 * Each new request brings the prompt up, with a notification. A machine that keeps raising requests and taking them back
 * would do that several times a second, so once it has taken back a queue's worth it is asked for news seldom.
 */
export class PollPace {
  #waiting: string[] = [];
  /** When all that it has taken back is forgiven, at one for each `pollMs`. */
  #forgivenAt = -Infinity;

  /** Requests that go because the owner answers them are not held against the machine. */
  answered(): void {
    this.#forgivenAt = -Infinity;
  }

  waitAfter({ approvals, grantRequests }: RemoteState, now: number): number {
    const { pollMs, betweenPollsMs } = REMOTE_LINK;
    const waiting = [...approvals, ...grantRequests].map(({ id }) => id);
    if (this.#waiting.some((id) => !waiting.includes(id))) this.#forgivenAt = Math.max(this.#forgivenAt, now) + pollMs;
    this.#waiting = waiting;
    return this.#forgivenAt - now > MAX_WAITING_APPROVALS * pollMs ? pollMs : betweenPollsMs;
  }
}
