import { basename, join } from "node:path";
import { app, type BrowserWindow, clipboard, dialog, screen, shell } from "electron";
import { replaceFile } from "../src-core/system/files.ts";
import { type OwnerMethods, PASSED_THROUGH, type Page } from "./bridge.ts";
import type { Cores } from "./cores.ts";
import { createWindow, push } from "./create-window.ts";
import { urlOf } from "./external-link.ts";
import { isWayland, showWindow } from "./show-window.ts";

const SHAPES = {
  dashboard: { title: "Purser", width: 1120, height: 720, minWidth: 880, minHeight: 540 },
  setup: { title: "Set up Purser", width: 640, height: 700, minWidth: 560, minHeight: 540 },
};

type Name = keyof typeof SHAPES;

/** Room for the title bar, which a window's size leaves out. */
const FRAME_HEIGHT = 40;

/** No window opens larger than the screen, or refuses to shrink to it. */
function fitted(shape: (typeof SHAPES)[Name]): (typeof SHAPES)[Name] {
  const room = screen.getPrimaryDisplay().workAreaSize;
  const [width, height] = [Math.min(shape.width, room.width), Math.min(shape.height, room.height - FRAME_HEIGHT)];
  return {
    ...shape,
    width,
    height,
    minWidth: Math.min(shape.minWidth, width),
    minHeight: Math.min(shape.minHeight, height),
  };
}

/** The dashboard and the first run. Each exists only while it is open. */
export class OwnerWindows {
  readonly #core: Cores;
  readonly #windows = new Map<Name, BrowserWindow>();
  readonly #review: (ids: string[]) => void;

  constructor(core: Cores, review: (ids: string[]) => void) {
    this.#review = review;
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
    const window = createWindow(name, fitted(SHAPES[name]), this.#methods(name), hash);
    this.#windows.set(name, window);
    window.once("closed", () => this.#windows.delete(name));
    // Under Wayland a hidden window may never be drawn, and so never be ready to show.
    if (isWayland()) window.webContents.once("did-finish-load", () => show(window));
    else window.once("ready-to-show", () => show(window));
  }

  #methods(name: Name): OwnerMethods {
    const core = this.#core;
    const askWhere = async (fileName: string, title: string): Promise<string | null> => {
      const { canceled, filePath } = await dialog.showSaveDialog(this.#windows.get(name) as BrowserWindow, {
        title,
        defaultPath: join(app.getPath("home"), fileName),
      });
      return canceled ? null : filePath;
    };
    let backup: string | undefined;
    const passedThrough = Object.fromEntries(
      PASSED_THROUGH.map((method) => [method, (params: never) => core.call(method, params)]),
    );
    return {
      ...(passedThrough as unknown as Pick<OwnerMethods, (typeof PASSED_THROUGH)[number]>),
      ...core.machines.methods,
      pauseAll: () => core.pauseAll(),
      endGrant: ({ id }) => core.answer("endGrant", { id }),
      undoDenial: ({ id }) => core.answer("undoDenial", { id }),
      withdrawApproval: ({ id }) => core.answer("withdrawApproval", { id }),
      denyAll: ({ ids }) => core.denyAll({ ids }),
      giveGrant: (params) => core.giveGrant(params),
      snapshot: () => core.snapshot,
      startCore: () => core.startCore(),
      review: ({ ids }) => this.#review(ids),
      async exportReceipts({ format, filter }) {
        const extension = format === "csv" ? "csv" : "json";
        const path = await askWhere(`purser-receipts.${extension}`, "Export receipts");
        return path === null ? null : core.call("exportReceipts", { path, format: extension, filter });
      },
      async exportStatement(query) {
        const csv = await core.call("statementCsv", query);
        const path = await askWhere(`purser-statement-${query.period}.csv`, "Save the statement");
        if (path !== null) replaceFile(path, csv);
        return path;
      },
      async saveAnswer({ id }) {
        const { answer } = await core.call("keptContent", { id });
        if (!answer) throw new Error("This answer is no longer kept.");
        const path = await askWhere(answer.fileName, "Save the answer");
        if (path !== null) await core.call("saveAnswer", { id, path });
        return path;
      },
      async backUpKey({ passphrase }) {
        await core.call("checkPassphrase", { passphrase });
        const path = await askWhere(
          `purser-${core.snapshot.state?.wallet.address?.slice(0, 10)}.key`,
          "Back up the wallet's key",
        );
        if (path !== null) await core.call("backUpKey", { path, passphrase });
        return path;
      },
      async saveRecoveryFile({ passphrase, turningOn }) {
        await core.call("checkPassphrase", { passphrase });
        // A file is never replaced, so each gets a name of its own.
        const when = new Date().toLocaleString("sv-SE").replace(" ", "-").replaceAll(":", "");
        const path = await askWhere(`purser-recovery-${when}.age`, "Save the recovery file");
        return path === null
          ? null
          : { path, ...(await core.call("saveRecoveryFile", { path, passphrase, turningOn })) };
      },
      chooseBackup: async () => {
        const { filePaths } = await dialog.showOpenDialog(this.#windows.get(name) as BrowserWindow, {
          title: "Restore from a file",
          properties: ["openFile"],
        });
        backup = filePaths[0] ?? backup;
        return backup === undefined ? null : basename(backup);
      },
      restore: ({ passphrase }) => core.call("restore", { path: backup ?? "", passphrase }),
      openLink: (link) => shell.openExternal(urlOf(link, core.snapshot.state?.catalog ?? [])),
      copy: ({ text }) => void clipboard.writeText(String(text)),
      finishSetup: () => {
        this.openDashboard("overview");
        this.#windows.get("setup")?.close();
      },
    };
  }
}
