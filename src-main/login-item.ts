import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import type { App } from "electron";
import { lastingPath, PassingPathError } from "../src-core/system/lasting-path.ts";
import { APP_ID, appConfigFolder, type Environment } from "../src-core/system/platform.ts";
import { removeFile } from "../src-core/system/remove.ts";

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

function launchAgent(command: string[]): string {
  const strings = command.map(
    (part) => `<string>${part.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</string>`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key><string>${APP_ID}</string>
<key>ProgramArguments</key><array>${strings.join("")}</array>
<key>RunAtLoad</key><true/>
<key>LimitLoadToSessionType</key><string>Aqua</string>
<key>ProcessType</key><string>Interactive</string>
</dict></plist>
`;
}

function inFile(file: string, text: string): LoginItem {
  return {
    isOn: () => existsSync(file),
    set(on) {
      if (!on) return removeFile(file);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    },
  };
}

type Command = [string, ...string[]];
type LoginApp = Pick<App, "getLoginItemSettings" | "setLoginItemSettings">;

/**
 * The arguments name the data directory, and keep the windows closed. Electron's login item passes them only on Windows.
 * So macOS gets a launch agent, and Linux an entry in its autostart folder.
 */
function itemFor(
  app: LoginApp,
  [path, ...args]: Command,
  platform: NodeJS.Platform,
  environment: Environment,
): LoginItem {
  if (platform === "win32") {
    // Electron leaves the quoting to its caller.
    const whole = (part: string): string => (/\s/.test(part) ? `"${part}"` : part);
    const item = { path: whole(path), args: args.map(whole) };
    return {
      isOn: () => app.getLoginItemSettings(item).openAtLogin,
      set: (openAtLogin) => app.setLoginItemSettings({ ...item, openAtLogin }),
    };
  }
  const command = [path, ...args];
  if (platform === "darwin")
    return inFile(join(environment.HOME ?? homedir(), "Library/LaunchAgents", `${APP_ID}.plist`), launchAgent(command));
  return inFile(
    join(appConfigFolder(environment, platform), "autostart", "purser.desktop"),
    `[Desktop Entry]\nType=Application\nName=Purser\nExec=${command.map(quote).join(" ")}\n`,
  );
}

/** Turning it on throws if the app is in a place that will be gone by the next login. */
export function loginItem(
  app: LoginApp,
  command: Command,
  platform = process.platform,
  environment: Environment = process.env,
): LoginItem {
  try {
    const lasting = command.map((part) => (isAbsolute(part) ? lastingPath(part) : part));
    return itemFor(app, lasting as Command, platform, environment);
  } catch (error) {
    if (!(error instanceof PassingPathError)) throw error;
    const item = itemFor(app, command, platform, environment);
    return {
      isOn: item.isOn,
      set(on) {
        if (on) throw error;
        item.set(false);
      },
    };
  }
}
