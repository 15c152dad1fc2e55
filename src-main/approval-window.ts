import { app, type BrowserWindow, screen } from "electron";
import { spendableText } from "../src-core/ipc/display.ts";
import { type Batch, batchesIn } from "./batch.ts";
import { type ApprovalMethods, grantSettingOf, type Prompt, type Waiting, waitingIn } from "./bridge.ts";
import type { Cores } from "./cores.ts";
import { createWindow, push } from "./create-window.ts";
import { isWayland, showWindow } from "./show-window.ts";

/** A click that was meant for something else must not land on Approve, nor the second half of a double click on the next request. */
const ARMING_MS = 1000;
const [WIDTH, HEIGHT, MARGIN] = [420, 680, 16];
/** Room for a title bar, whose height a window manager does not tell in advance. */
const TITLE_BAR = 32;

/** Shows one waiting request at a time, or one batch. It is made at start and kept hidden, so that it appears at once. */
export class ApprovalWindow {
  readonly #window: BrowserWindow;
  #waiting: Waiting[] = [];
  readonly #cores: Cores;
  #selected: string | undefined;
  /** The payments that the owner asked to see together. One that arrives later never joins them. */
  #gathered = new Set<string>();
  #content = "";
  #showing = 0;
  #armed = false;
  #arming: NodeJS.Timeout | undefined;
  /** Requests that were waiting when the owner closed the window. Only a new one opens it again. */
  #putOff = new Set<string>();

  constructor(core: Cores) {
    this.#cores = core;
    const methods: ApprovalMethods = {
      prompt: () => this.#prompt(),
      painted: ({ showing }) => this.#painted(showing),
      approve: async ({ id, showing, moreUsd, terms, stopAsking }) => {
        if (!this.#isOnScreen(id, showing)) return false;
        const batch = this.#batch();
        if (batch) return core.approveAll(batch);
        if (stopAsking) return !this.#current()?.machine && core.call("approveAndStopAsking", { id });
        if (terms) return core.answer("approveGrant", { id, terms });
        if (moreUsd !== undefined) return core.answer("approveWithMore", { id, usd: moreUsd });
        return core.answer("resolve", { id, verdict: "approve" });
      },
      deny: async ({ id, showing, note }) =>
        this.#isOnScreen(id, showing) && core.denyAll({ ids: this.#batch()?.map((one) => one.id) ?? [id], note }),
      denyAll: (params) => core.denyAll(params),
      denyAndBlock: async ({ id, showing }) => this.#isOnScreen(id, showing) && core.answer("denyAndBlock", { id }),
      select: ({ id }) => this.#select([id]),
      gather: ({ ids }) => this.#select(ids),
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
    screen.on("display-metrics-changed", () => this.#fit());

    let quitting = false;
    app.on("before-quit", () => {
      quitting = true;
    });
    this.#window.on("close", (event) => {
      if (quitting) return;
      event.preventDefault();
      this.#putOff = new Set(this.#waiting.map(({ id }) => id));
      this.#gathered.clear();
      this.#hide();
    });
    core.on("snapshot", (snapshot) => {
      const known = new Set(this.#waiting.map(({ id }) => id));
      this.#waiting = waitingIn(snapshot);
      this.#update({ hasNews: this.#waiting.some(({ id }) => !known.has(id)) });
    });
  }

  /** Only when the owner asks for it does the window take the keyboard. */
  open(...ids: string[]): void {
    this.#putOff.clear();
    if (ids.length > 0) this.#choose(ids);
    this.#update({ asked: true });
    if (this.#current()) this.#window.focus();
  }

  #select(ids: string[]): void {
    this.#choose(ids);
    this.#update();
  }

  /** Whatever a page names, only one batch of it is shown. */
  #choose(ids: string[]): void {
    const [batch = []] = batchesIn(this.#waiting.filter(({ id }) => ids.includes(id)));
    this.#gathered = new Set(batch.map(({ id }) => id));
    this.#selected = batch[0]?.id ?? ids[0];
  }

  /** What is left of the gathered payments, while that is more than one. */
  #batch(): Batch | undefined {
    return batchesIn(this.#waiting.filter(({ id }) => this.#gathered.has(id))).find(({ length }) => length > 1);
  }

  #isOnScreen(id: string, showing: number): boolean {
    return this.#armed && this.#window.isVisible() && showing === this.#showing && id === this.#current()?.id;
  }

  /** On X11, a window that is hidden while it has the keyboard never notices getting it again. So it lets go first. */
  #hide(): void {
    if (this.#window.isFocused()) this.#window.blur();
    this.#window.hide();
  }

  /** On a small or magnified screen the window shrinks, so that its buttons stay in sight. */
  #fit(): void {
    const { height } = screen.getDisplayNearestPoint(screen.getCursorScreenPoint()).workArea;
    this.#window.setContentSize(WIDTH, Math.min(HEIGHT, height - TITLE_BAR - MARGIN));
  }

  #current(): Waiting | undefined {
    return this.#batch()?.[0] ?? this.#waiting.find(({ id }) => id === this.#selected) ?? this.#waiting[0];
  }

  #balance(request: Waiting): string {
    const { state, machines } = this.#cores.snapshot;
    const theirs = request.machine ? machines.find(({ id }) => id === request.machine?.id)?.state : state;
    const [balances, reserve] = [theirs?.status.balances ?? [], theirs?.reserves.reserve];
    if (request.kind === "budget") return spendableText({ balances, test: request.testOnly }, reserve);
    const networks = (this.#batch() ?? [request]).map(({ networkName }) => networkName);
    return spendableText({ balances, test: request.test }, reserve, networks);
  }

  #prompt(): Prompt | null {
    const [approval, { snapshot }] = [this.#current(), this.#cores];
    if (!approval) return null;
    return {
      approval,
      batch: this.#batch() ?? null,
      balance: this.#balance(approval),
      alike:
        batchesIn(this.#waiting)
          .map((batch) => batch.map(({ id }) => id))
          .find((ids) => ids.includes(approval.id)) ?? [],
      place: approval.machine?.name ?? (snapshot.machines.length > 0 ? "this computer" : null),
      setting: grantSettingOf(
        snapshot,
        approval.machine?.id,
        approval.kind === "budget" ? approval.testOnly : approval.test,
      ),
      showing: this.#showing,
      armed: this.#armed,
      queue: this.#waiting.map(({ id }) => id),
    };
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
    const content = JSON.stringify((this.#batch() ?? [approval]).map((one) => [one?.id, one?.warnings, one?.obstacle]));
    // Wayland has no always-on-top, so a window that has lost the keyboard may lie under others.
    const isBuried = isWayland() && (asked || hasNews) && !this.#window.isFocused();
    const appears = (isBuried || !this.#window.isVisible()) && this.#waiting.some(({ id }) => !this.#putOff.has(id));
    if (content !== this.#content || appears) this.#disarm();
    this.#content = content;
    push(this.#window, "prompt", this.#prompt());
    if (!approval) this.#hide();
    else if (appears) {
      this.#fit();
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
