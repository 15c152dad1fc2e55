import { join } from "node:path";
import { BrowserWindow, type BrowserWindowConstructorOptions, nativeTheme } from "electron";
import type { Pushes, Reply } from "./bridge.ts";
import { ASSETS, ORIGIN } from "./pages.ts";

type Shape = Pick<
  BrowserWindowConstructorOptions,
  | "title"
  | "width"
  | "height"
  | "minWidth"
  | "minHeight"
  | "resizable"
  | "alwaysOnTop"
  | "minimizable"
  | "maximizable"
  | "fullscreenable"
>;

/** Makes every window. Each gets its own table of methods, which only its own page can call. */
export function createWindow(
  page: "approval" | "dashboard" | "setup",
  shape: Shape,
  methods: object,
  hash = "",
): BrowserWindow {
  const window = new BrowserWindow({
    ...shape,
    show: false,
    useContentSize: true,
    autoHideMenuBar: true,
    icon: join(ASSETS, "window.png"),
    backgroundColor: nativeTheme.shouldUseDarkColors ? "#16191d" : "#ffffff",
    webPreferences: {
      preload: join(import.meta.dirname, "../preload/index.cjs"),
      sandbox: true,
      contextIsolation: true,
      nodeIntegration: false,
      webviewTag: false,
      spellcheck: false,
      devTools: false,
    },
  });
  const url = `${ORIGIN}/${page}/index.html`;
  const table = new Map<string, (params: unknown) => unknown>(Object.entries(methods));
  const { webContents } = window;

  webContents.ipc.handle("call", async ({ senderFrame }, name: string, params: unknown): Promise<Reply> => {
    const method =
      senderFrame === webContents.mainFrame && senderFrame.url.split("#")[0] === url ? table.get(name) : undefined;
    if (!method) return { error: "This window may not do that." };
    try {
      return { value: await method(params ?? {}) };
    } catch (error) {
      return { error: (error as Error).message };
    }
  });
  webContents.on(
    "render-process-gone",
    (_, { reason }) => reason !== "clean-exit" && !window.isDestroyed() && webContents.reload(),
  );
  // Quitting while a page loads rejects, and means nothing.
  window.loadURL(url + hash).catch(() => {});
  return window;
}

export function push<Name extends keyof Pushes>(
  window: BrowserWindow | undefined,
  name: Name,
  value: Pushes[Name],
): void {
  if (window && !window.isDestroyed()) window.webContents.send(`push:${name}`, value);
}
