import { EventEmitter } from "node:events";
import type { Alert, Page } from "./bridge.ts";
import type { Cores } from "./cores.ts";
import type { OwnerWindows } from "./owner-windows.ts";

const PAGES: Readonly<Record<Alert["kind"], Page>> = {
  cap: "receipts",
  low_balance: "wallet",
  auto_denied: "policy",
  outflow: "wallet",
  network: "policy",
  machine: "machines",
  machine_outflow: "machines",
};

/**
 * A notification may never be shown: macOS drops those of an unsigned app, and any system can be told to hide them.
 * So the newest alert of each kind stays in the menu until the owner opens it, and a sign of theft opens a window.
 */
export class Alarms extends EventEmitter<{ changed: [] }> {
  readonly #windows: OwnerWindows;
  readonly #unread = new Map<Alert["kind"], Alert>();

  constructor(core: Cores, windows: OwnerWindows) {
    super();
    this.#windows = windows;
    const sound = (): void => windows.openDashboard("wallet", { focus: false });
    let isRinging = false;
    core.on("alert", (alert) => {
      this.#unread.set(alert.kind, alert);
      this.emit("changed");
      if (alert.kind === "outflow" && isRinging) sound();
      if (alert.kind === "machine_outflow") windows.openDashboard("machines", { focus: false });
    });
    // The state also has what happened while no tray was open.
    core.on("snapshot", ({ state }) => {
      if (!state) return;
      const wasRinging = isRinging;
      isRinging = state.status.problems.some(({ code }) => code === "unexplained_outflow");
      if (isRinging && !wasRinging) sound();
    });
  }

  get unread(): Alert[] {
    return [...this.#unread.values()];
  }

  open({ kind }: Alert): void {
    this.#unread.delete(kind);
    this.emit("changed");
    this.#windows.openDashboard(PAGES[kind]);
  }
}
