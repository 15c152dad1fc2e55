import { existsSync, readFileSync } from "node:fs";
import type { Desktop } from "../ipc/hello.ts";
import { parseLine } from "../ipc/lines.ts";
import { replaceFile } from "../system/files.ts";
import { DESKTOP_VARIABLES, type Environment, pick, usualSessionVariables } from "../system/platform.ts";

/**
 * The owner's desktop session, as the tray or the command line last saw it.
 * A core that an MCP client started has no other way to the screen or the keychain.
 */
export class DesktopSession {
  readonly #path: string;
  #seen: Desktop | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  get tray(): Desktop["tray"] {
    return this.#stored().tray;
  }

  remember({ variables, tray = this.tray }: Desktop): void {
    const known = pick(variables, DESKTOP_VARIABLES);
    if (Object.keys(known).length === 0 && tray === this.tray) return;
    this.#seen = { variables: { ...this.#stored().variables, ...known }, tray };
    try {
      replaceFile(this.#path, JSON.stringify(this.#seen));
    } catch {
      // A full disk must not keep the owner out.
    }
  }

  /** For a program that has to reach the session. What is stored may be from an earlier login, so it comes last. */
  environment(): Environment {
    const usual = usualSessionVariables();
    const { DBUS_SESSION_BUS_ADDRESS: bus, ...stored } = this.#stored().variables;
    const socket = /^unix:path=([^,]+)/.exec(bus ?? "")?.[1];
    const isUsable = socket ? existsSync(socket) : !usual.XDG_RUNTIME_DIR;
    const storedBus = bus && isUsable ? { DBUS_SESSION_BUS_ADDRESS: bus } : {};
    return { ...stored, ...storedBus, ...usual, ...process.env, ...this.#seen?.variables };
  }

  #stored(): Desktop {
    const stored =
      this.#seen ??
      (existsSync(this.#path) ? (parseLine(readFileSync(this.#path, "utf8")) as Desktop | undefined) : undefined);
    return stored ?? { variables: {} };
  }
}
