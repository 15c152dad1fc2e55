import { closeSync } from "node:fs";
import { coverOpenFiles, DESKTOP_VARIABLES, type Environment, pick } from "../system/platform.ts";

/** All that a core inherits. It outlives the client that starts it, so it gets no key and no other secret of that client's. */
const INHERITED = [
  ...["HOME", "USER", "LOGNAME", "PATH", "LANG", "TMPDIR", "XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"],
  ...["SystemRoot", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP"],
  ...[
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_SYSTEM_CA",
    "SSL_CERT_FILE",
  ],
  ...["ELECTRON_OVERRIDE_DIST_PATH", "PURSER_CDP_BASE_PATH"],
  ...DESKTOP_VARIABLES,
];

/** The desktop app's executable is Electron. This makes it plain Node, which its fuses keep from reading NODE_EXTRA_CA_CERTS. */
export const AS_NODE: Record<string, string> = process.versions.electron
  ? { ELECTRON_RUN_AS_NODE: "1", NODE_USE_SYSTEM_CA: "1" }
  : {};

/** A core mostly waits, so it gives memory back then. A smaller young heap than this one would slow a burst of payments. */
const SMALL = {
  flags: ["--max-semi-space-size=8", "--expose-gc"],
  env: { MALLOC_ARENA_MAX: "1", MALLOC_MMAP_THRESHOLD_: "131072" },
};

export interface StartedCore {
  /** Set once the process has ended: what it said if it failed, or "" if another core holds the lock. */
  ended: string | undefined;
  /** Lets this process exit without the core. */
  detach(): void;
}

export async function startCore(script: string, dataDir: string, environment: Environment): Promise<StartedCore> {
  // Most clients find a core running, and should not pay for loading this.
  const { spawn } = await import("node:child_process");
  const cover = coverOpenFiles();
  const child = spawn(process.execPath, [...SMALL.flags, script], {
    cwd: "/",
    env: { ...pick(environment, INHERITED), ...AS_NODE, ...SMALL.env, PURSER_DATA_DIR: dataDir },
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "ignore", "pipe", ...cover],
  });
  if (cover[0] !== undefined) closeSync(cover[0]);
  const started: StartedCore = {
    ended: undefined,
    detach() {
      child.stderr?.destroy();
      child.unref();
    },
  };
  let said = "";
  child.stderr?.on("data", (chunk: Buffer) => {
    said += chunk;
  });
  child.on("error", (error) => {
    started.ended = error.message;
  });
  child.on("close", (code, signal) => {
    started.ended = code === 0 ? "" : said.trim() || `It ended with ${signal ?? `status ${code}`}.`;
  });
  return started;
}
