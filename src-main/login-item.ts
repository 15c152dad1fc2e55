import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { app } from "electron";
import { appConfigFolder } from "../src-core/system/platform.ts";

export interface LoginItem {
  isOn(): boolean;
  set(on: boolean): void;
}

/** The Desktop Entry spec quotes an argument once for the command line, and its backslashes again for the file. */
function quote(argument: string): string {
  return `"${argument
    .replace(/["`$\\]/g, "\\$&")
    .replaceAll("\\", "\\\\")
    .replaceAll("%", "%%")
    .replaceAll("\n", "\\n")}"`;
}

/** Electron has login items for macOS and Windows. Linux desktops read an autostart folder. */
export function loginItem(path: string, args: string[]): LoginItem {
  if (process.platform !== "linux") {
    return {
      isOn: () => app.getLoginItemSettings({ path, args }).openAtLogin,
      set: (openAtLogin) => app.setLoginItemSettings({ path, args, openAtLogin }),
    };
  }
  const file = join(appConfigFolder(process.env), "autostart", "purser.desktop");
  return {
    isOn: () => existsSync(file),
    set(on) {
      if (!on) return rmSync(file, { force: true });
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(
        file,
        `[Desktop Entry]\nType=Application\nName=Purser\nExec=${[path, ...args].map(quote).join(" ")}\n`,
      );
    },
  };
}
