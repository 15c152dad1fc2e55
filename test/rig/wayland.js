import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { until } from "./owner.js";

/**
 * Weston, with no X server of its own. It draws into a window of the virtual screen, because its headless backend has no
 * keyboard, and so no focus. A program that is given `env` can reach only Weston.
 */
export async function startWayland(owner) {
  const runtime = join(owner.home, "wayland");
  mkdirSync(runtime, { mode: 0o700 });
  const env = { XDG_RUNTIME_DIR: runtime, XDG_SESSION_TYPE: "wayland", WAYLAND_DISPLAY: "wayland-test", DISPLAY: "" };
  const start = (command, args, variables) => {
    const child = spawn(command, args, { env: { ...process.env, HOME: owner.home, ...variables }, stdio: "ignore" });
    owner.onClose(() => child.kill("SIGKILL"));
    return child;
  };
  const flags = ["--backend=x11-backend.so", "--use-pixman", "--no-config", "--width=1100", "--height=800"];
  start("weston", [...flags, `--socket=${env.WAYLAND_DISPLAY}`], { XDG_RUNTIME_DIR: runtime });
  await until(() => existsSync(join(runtime, env.WAYLAND_DISPLAY)));
  const xdotool = (...args) => execFileSync("xdotool", args, { encoding: "utf8", timeout: 30_000 }).trim();
  const screen = xdotool("search", "--sync", "--onlyvisible", "--class", "weston");
  xdotool("windowactivate", "--sync", screen);
  return {
    env,
    press: (...keys) => xdotool("key", ...keys),
    /** Types these keys over and over, until the function that it returns is called. */
    keepTyping(...keys) {
      const typist = start("xdotool", ["key", "--delay", "40", "--repeat", "5000", ...keys]);
      return async () => {
        typist.kill();
        await once(typist, "exit");
        xdotool("keyup", ...keys);
      };
    },
    /** Another program's window, which covers the screen and takes the keyboard. */
    openTerminal: () => start("weston-terminal", ["--maximized", "--shell=/bin/cat"], env),
  };
}
