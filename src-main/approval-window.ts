import { app, type BrowserWindow, screen } from "electron";
import type { ApprovalView } from "../src-core/ipc/owner-methods.ts";
import type { ApprovalMethods, Prompt } from "./bridge.ts";
import type { CoreLink } from "./core-link.ts";
import { createWindow, push } from "./create-window.ts";
import { isWayland, showWindow } from "./show-window.ts";

/** A click that was meant for something else must not land on Approve. */
const ARMING_MS = 1000;
const [WIDTH, HEIGHT, MARGIN] = [420, 640, 16];

/** Shows one waiting request at a time. It is made at start and kept hidden, so that it appears at once. */
export class ApprovalWindow {
  readonly #window: BrowserWindow;
  #waiting: ApprovalView[] = [];
  #selected: string | undefined;
  #content = "";
  #showing = 0;
  #armed = false;
  #arming: NodeJS.Timeout | undefined;
  /** Requests that were waiting when the owner closed the window. Only a new one opens it again. */
  #putOff = new Set<string>();

  constructor(core: CoreLink) {
    const methods: ApprovalMethods = {
      prompt: () => this.#prompt(),
      painted: ({ showing }) => this.#painted(showing),
      approve: async ({ id, showing }) => {
        const onScreen =
          this.#armed && this.#window.isVisible() && showing === this.#showing && id === this.#current()?.id;
        return onScreen && core.call("resolve", { id, verdict: "approve" });
      },
      deny: ({ id }) => core.call("resolve", { id, verdict: "deny" }),
      denyAll: (params) => core.call("denyAll", params),
      denyAndBlock: (params) => core.call("denyAndBlock", params),
      select: ({ id }) => this.#select(id),
    };
    const shape = {
      title: "Purser",
      width: WIDTH,
      height: HEIGHT,
      resizable: false,
      minimizable: false,
      maximizable: false,
      fullscreenable: false,
      alwaysOnTop: true,
    };
    this.#window = createWindow("approval", shape, methods);
    this.#window.setVisibleOnAllWorkspaces(true, { visibleOnFullScreen: true, skipTransformProcessType: true });
    this.#window.webContents.on("did-start-loading", () => this.#disarm());

    let quitting = false;
    app.on("before-quit", () => {
      quitting = true;
    });
    this.#window.on("close", (event) => {
      if (quitting) return;
      event.preventDefault();
      this.#putOff = new Set(this.#waiting.map(({ id }) => id));
      this.#window.hide();
    });
    core.on("snapshot", ({ state }) => {
      const known = new Set(this.#waiting.map(({ id }) => id));
      this.#waiting = state?.approvals ?? [];
      this.#update({ hasNews: this.#waiting.some(({ id }) => !known.has(id)) });
    });
  }

  /** Only when the owner asks for it does the window take the keyboard. */
  open(id?: string): void {
    this.#putOff.clear();
    this.#selected = id ?? this.#selected;
    this.#update({ asked: true });
    if (this.#current()) this.#window.focus();
  }

  #select(id: string | undefined): void {
    this.#selected = id;
    this.#update();
  }

  #current(): ApprovalView | undefined {
    return this.#waiting.find(({ id }) => id === this.#selected) ?? this.#waiting[0];
  }

  #prompt(): Prompt | null {
    const approval = this.#current();
    return approval
      ? { approval, showing: this.#showing, armed: this.#armed, queue: this.#waiting.map(({ id }) => id) }
      : null;
  }

  #disarm(): void {
    clearTimeout(this.#arming);
    [this.#arming, this.#armed] = [undefined, false];
    this.#showing++;
  }

  #update({ asked = false, hasNews = false } = {}): void {
    if (this.#window.isDestroyed()) return;
    const approval = this.#current();
    this.#selected = approval?.id;
    // A request's terms never change. The budget left does, with every small payment, and must not keep Approve dead.
    const content = JSON.stringify([approval?.id, approval?.warnings]);
    // Wayland has no always-on-top, so a window that has lost the keyboard may lie under others.
    const isBuried = isWayland() && (asked || hasNews) && !this.#window.isFocused();
    const appears = (isBuried || !this.#window.isVisible()) && this.#waiting.some(({ id }) => !this.#putOff.has(id));
    if (content !== this.#content || appears) this.#disarm();
    this.#content = content;
    push(this.#window, "prompt", this.#prompt());
    if (!approval) this.#window.hide();
    else if (appears) {
      if (!isWayland()) this.#moveToCorner();
      showWindow(this.#window, { asked });
    }
  }

  #moveToCorner(): void {
    const { x, y, width } = screen.getDisplayNearestPoint(screen.getCursorScreenPoint()).workArea;
    this.#window.setPosition(x + width - WIDTH - MARGIN, y + MARGIN);
  }

  /** The second runs from when the page says that it has drawn this very content. */
  #painted(showing: number): void {
    if (showing !== this.#showing || this.#arming) return;
    this.#arming = setTimeout(() => {
      this.#armed = true;
      push(this.#window, "prompt", this.#prompt());
    }, ARMING_MS);
  }
}
