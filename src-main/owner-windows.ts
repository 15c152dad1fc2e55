import { join } from "node:path";
import { app, type BrowserWindow, clipboard, dialog, type SaveDialogOptions, shell } from "electron";
import { type OwnerMethods, PASSED_THROUGH, type Page } from "./bridge.ts";
import type { CoreLink } from "./core-link.ts";
import { createWindow, push } from "./create-window.ts";
import { urlOf } from "./external-link.ts";
import { isWayland, showWindow } from "./show-window.ts";

const SHAPES = {
  dashboard: { title: "Purser", width: 1120, height: 720, minWidth: 880, minHeight: 540 },
  setup: { title: "Set up Purser", width: 640, height: 600, minWidth: 560, minHeight: 540 },
};

type Name = keyof typeof SHAPES;

/** The dashboard and the first run. Each exists only while it is open. */
export class OwnerWindows {
  readonly #core: CoreLink;
  readonly #windows = new Map<Name, BrowserWindow>();

  constructor(core: CoreLink) {
    this.#core = core;
    core.on("snapshot", (snapshot) => {
      for (const window of this.#windows.values()) push(window, "snapshot", snapshot);
    });
    core.on("progress", (done) => push(this.#windows.get("dashboard"), "exported", done));
  }

  openDashboard(page: Page, { focus } = { focus: true }): void {
    push(this.#windows.get("dashboard"), "page", page);
    this.#open("dashboard", `#${page}`, focus);
  }

  openSetup(): void {
    this.#open("setup", "", true);
  }

  #open(name: Name, hash: string, focus: boolean): void {
    const show = (window: BrowserWindow): void => showWindow(window, { asked: focus });
    const open = this.#windows.get(name);
    if (open) {
      show(open);
      return;
    }
    const window = createWindow(name, SHAPES[name], this.#methods(name), hash);
    this.#windows.set(name, window);
    window.once("closed", () => this.#windows.delete(name));
    // Under Wayland a hidden window may never be drawn, and so never be ready to show.
    if (isWayland()) window.webContents.once("did-finish-load", () => show(window));
    else window.once("ready-to-show", () => show(window));
  }

  #methods(name: Name): OwnerMethods {
    const core = this.#core;
    const askWhere = async (fileName: string, options: SaveDialogOptions): Promise<string | null> => {
      const { canceled, filePath } = await dialog.showSaveDialog(this.#windows.get(name) as BrowserWindow, {
        ...options,
        defaultPath: join(app.getPath("home"), fileName),
      });
      return canceled ? null : filePath;
    };
    const passedThrough = Object.fromEntries(
      PASSED_THROUGH.map((method) => [method, (params: never) => core.call(method, params)]),
    );
    return {
      ...(passedThrough as unknown as Pick<OwnerMethods, (typeof PASSED_THROUGH)[number]>),
      snapshot: () => core.snapshot,
      startCore: () => core.startCore(),
      async exportReceipts({ format, filter }) {
        const extension = format === "csv" ? "csv" : "json";
        const path = await askWhere(`purser-receipts.${extension}`, { title: "Export receipts" });
        return path === null ? null : core.call("exportReceipts", { path, format: extension, filter });
      },
      async backUpKey() {
        const path = await askWhere(`purser-${core.snapshot.state?.wallet.address?.slice(0, 10)}.key`, {
          title: "Back up the wallet's key",
        });
        if (path !== null) await core.call("backUpKey", { path });
        return path;
      },
      openLink: (link) => shell.openExternal(urlOf(link, core.snapshot.state?.catalog ?? [])),
      copy: ({ text }) => void clipboard.writeText(String(text)),
      finishSetup: () => {
        this.openDashboard("receipts");
        this.#windows.get("setup")?.close();
      },
    };
  }
}
