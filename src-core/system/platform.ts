import { existsSync, mkdtempSync, openSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { removeTree } from "./remove.ts";

/** Everything that differs between operating systems, apart from the tray's login item. */

export const IS_WINDOWS = process.platform === "win32";
export const IS_MAC = process.platform === "darwin";

/** The desktop app's name to the system. The installer uses it too. */
export const APP_ID = "app.purser.tray";

/** macOS allows 104 bytes, with the closing zero. */
const MAX_SOCKET_PATH_BYTES = 103;

/** Gives `use` an address for the socket at `path`, by a short way round if the path is too long. Windows has `ipc/pipe.ts`. */
export async function withSocketAddress<T>(path: string, use: (address: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return use(path);
  // A fresh private folder, so that nobody else can put a link of their own in its place.
  const detour = mkdtempSync(join(tmpdir().length < 60 ? tmpdir() : "/tmp", "purser-"));
  try {
    symlinkSync(dirname(path), join(detour, "d"));
    return await use(join(detour, "d", basename(path)));
  } finally {
    removeTree(detour);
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
  // A tray that the core starts needs it to reach other machines.
  "SSH_AUTH_SOCK",
];

export type Environment = Record<string, string | undefined>;

export function pick(environment: Environment, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (environment[name] ? [[name, environment[name]]] : [])));
}

/** What Windows' own programs expect of their environment. */
const WINDOWS_VARIABLES = [
  ...["SystemRoot", "SystemDrive", "windir", "ComSpec", "PATH", "PATHEXT", "ProgramData", "ProgramFiles"],
  ...["USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"],
];

/** Their names have no case. MCP clients leave out ProgramData, without which ssh.exe exits and says nothing. */
export function windowsVariables(environment: Environment, platform = process.platform): Record<string, string> {
  if (platform !== "win32") return {};
  const given = new Map(Object.entries(environment).map(([name, value]) => [name.toLowerCase(), value]));
  const named = Object.fromEntries(WINDOWS_VARIABLES.map((name) => [name, given.get(name.toLowerCase())]));
  return { ProgramData: `${named.SystemDrive || "C:"}\\ProgramData`, ...pick(named, WINDOWS_VARIABLES) };
}

/** Where Electron's program is in the folder that it comes in. */
export function electronProgram(platform = process.platform): string {
  if (platform === "darwin") return "Electron.app/Contents/MacOS/Electron";
  return platform === "win32" ? "electron.exe" : "electron";
}

/** The device that a path names on Windows. Node would make a file of that name, which Explorer cannot delete. */
export function windowsDevice(path: string, platform = process.platform): string | undefined {
  if (platform !== "win32") return undefined;
  // Scripts that were written for other systems.
  if (path === "/dev/null") return "NUL";
  return /(?:^|[/\\])(NUL|CON|PRN|AUX|COM[1-9]|LPT[1-9]):?$/i.exec(path)?.[1]?.toUpperCase();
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

/**
 * Claude Desktop runs a bundle in a helper process of its own Electron. That program cannot be started again as Node,
 * and on macOS it loads no native module but its maker's. The tray's own process is of the type "browser".
 */
export function isGuestOfElectron({
  versions,
  type,
  env,
}: Pick<NodeJS.Process, "versions" | "env"> & { type?: string }): boolean {
  return versions.electron !== undefined && type !== "browser" && !env.ELECTRON_RUN_AS_NODE;
}

/** Windows shows a notification only from a program whose id is that of a Start menu shortcut. Electron's own is its path. */
export function appUserModelId(isInstalled: boolean, platform = process.platform): string | undefined {
  if (platform !== "win32") return undefined;
  return isInstalled ? APP_ID : process.execPath;
}

/** Where desktop programs keep their settings. */
export function appConfigFolder(environment: Environment, platform = process.platform): string {
  if (platform === "win32") return environment.APPDATA ?? join(homedir(), "AppData", "Roaming");
  return platform === "darwin"
    ? join(homedir(), "Library", "Application Support")
    : environment.XDG_CONFIG_HOME || join(homedir(), ".config");
}

/** A group that shares the downloads can open a file whose name it was told, and cannot list the others. */
export function downloadsMode(isShared: boolean): number {
  return isShared ? 0o710 : 0o700;
}

/**
 * Windows gives Claude Desktop's MSIX build a folder of its own in place of %APPDATA%. It reads the usual file only while
 * that folder has none, so making one there would hide the servers that the usual file lists.
 */
export function claudeDesktopConfig(environment: Environment, platform = process.platform): string {
  const file = join("Claude", "claude_desktop_config.json");
  const usual = join(appConfigFolder(environment, platform), file);
  if (platform !== "win32") return usual;
  const local = environment.LOCALAPPDATA ?? join(homedir(), "AppData", "Local");
  const msix = join(local, "Packages", "Claude_pzs8sxrjxfjjc");
  const own = join(msix, "LocalCache", "Roaming", file);
  return existsSync(own) || (existsSync(msix) && !existsSync(usual)) ? own : usual;
}
