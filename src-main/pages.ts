import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { app, protocol, session } from "electron";

export const ORIGIN = "purser://app";
export const ASSETS = join(import.meta.dirname, "../renderer");

const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".png": "image/png",
};

async function serve({ url }: Request): Promise<Response> {
  // The URL parser has already resolved any dots, and nothing is decoded after it.
  const { host, pathname } = new URL(url);
  const type = TYPES[extname(pathname)];
  const bytes =
    host === "app" && type && /^[\w./-]+$/.test(pathname)
      ? await readFile(join(ASSETS, pathname)).catch(() => undefined)
      : undefined;
  if (!bytes || !type) return new Response(null, { status: 404 });
  return new Response(bytes, {
    headers: { "content-type": type, "content-security-policy": POLICY, "x-content-type-options": "nosniff" },
  });
}

/** The windows' pages come from the app's own files, and nothing else can be loaded, opened or asked for. */
export function servePages(): void {
  protocol.registerSchemesAsPrivileged([{ scheme: "purser", privileges: { standard: true, secure: true } }]);
  app.on("web-contents-created", (_, contents) => {
    contents.setWindowOpenHandler(() => ({ action: "deny" }));
    contents.on("will-navigate", (event) => event.preventDefault());
    contents.on("will-attach-webview", (event) => event.preventDefault());
  });
  void app.whenReady().then(() => {
    const { defaultSession } = session;
    protocol.handle("purser", serve);
    defaultSession.webRequest.onBeforeRequest(({ url }, answer) => answer({ cancel: !url.startsWith(`${ORIGIN}/`) }));
    defaultSession.setPermissionRequestHandler((_contents, _permission, answer) => answer(false));
    defaultSession.setPermissionCheckHandler(() => false);
    // It would download its dictionaries.
    defaultSession.setSpellCheckerEnabled(false);
    defaultSession.setSpellCheckerLanguages([]);
  });
}
