import { existsSync, mkdtempSync, openSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";

/** Everything that differs between operating systems, apart from the tray's login item. */

export const IS_WINDOWS = process.platform === "win32";
export const IS_MAC = process.platform === "darwin";

/** macOS allows 104 bytes, with the closing zero. */
const MAX_SOCKET_PATH_BYTES = 103;

/** Gives `use` an address for the socket at `path`: a named pipe on Windows, and a short way round if the path is too long. */
export async function withSocketAddress<T>(path: string, use: (address: string) => Promise<T>): Promise<T> {
  if (IS_WINDOWS) {
    const { hash } = await import("node:crypto");
    return use(`\\\\.\\pipe\\purser-${hash("sha256", path.toLowerCase())}`);
  }
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return use(path);
  // A fresh private folder, so that nobody else can put a link of their own in its place.
  const detour = mkdtempSync(join(tmpdir().length < 60 ? tmpdir() : "/tmp", "purser-"));
  try {
    symlinkSync(dirname(path), join(detour, "d"));
    return await use(join(detour, "d", basename(path)));
  } finally {
    rmSync(detour, { recursive: true });
  }
}

/** Windows has no such bits; there a file in the user's profile is theirs alone. */
export function isReadableByOthers(path: string): boolean {
  return !IS_WINDOWS && (statSync(path).mode & 0o077) !== 0;
}

/** An owner shares a folder with an agent's own user by giving the group access to it. */
export function isSharedWithGroup(folder: string): boolean {
  return !IS_WINDOWS && (statSync(folder).mode & 0o050) === 0o050;
}

/** What a program needs to reach the screen and the keychain on Linux. MCP clients pass none of it. */
export const DESKTOP_VARIABLES = [
  "DISPLAY",
  "WAYLAND_DISPLAY",
  "XAUTHORITY",
  "DBUS_SESSION_BUS_ADDRESS",
  "XDG_RUNTIME_DIR",
  "XDG_CURRENT_DESKTOP",
  "XDG_SESSION_TYPE",
];

export type Environment = Record<string, string | undefined>;

export function pick(environment: Environment, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (environment[name] ? [[name, environment[name]]] : [])));
}

/** Where systemd puts the user's session bus. */
export function usualSessionVariables(): Record<string, string> {
  const runtime = `/run/user/${process.getuid?.()}`;
  return process.platform === "linux" && existsSync(join(runtime, "bus")) ? { XDG_RUNTIME_DIR: runtime } : {};
}

export function hasDisplay(environment: Environment): boolean {
  return process.platform !== "linux" || Boolean(environment.DISPLAY || environment.WAYLAND_DISPLAY);
}

/**
 * Chromium leaves its files and sockets open across exec, and a core would hold them for life, the tray's single-instance
 * socket among them. This gives a handle on /dev/null for each place from 3 up, to pass in their stead.
 */
export function coverOpenFiles(): number[] {
  if (IS_WINDOWS || !process.versions.electron) return [];
  const highest = Math.max(...readdirSync("/dev/fd").map(Number));
  return Array<number>(highest - 2).fill(openSync("/dev/null", "r"));
}

/** Chromium will not start as root with its sandbox on. Nobody else loses it. */
export function electronFlags(): string[] {
  return process.getuid?.() === 0 ? ["--no-sandbox"] : [];
}

/** Where desktop programs keep their settings. */
export function appConfigFolder(environment: Environment): string {
  if (IS_WINDOWS) return environment.APPDATA ?? join(homedir(), "AppData", "Roaming");
  return IS_MAC
    ? join(homedir(), "Library", "Application Support")
    : environment.XDG_CONFIG_HOME || join(homedir(), ".config");
}

/** A group that shares the downloads can open a file whose name it was told, and cannot list the others. */
export function downloadsMode(isShared: boolean): number {
  return isShared ? 0o710 : 0o700;
}
