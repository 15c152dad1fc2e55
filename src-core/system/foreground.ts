import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { isatty } from "node:tty";
import { IS_WINDOWS } from "./platform.ts";

/** This process's group, and the one to which its terminal sends the keyboard's signals. */
function groups(): (string | undefined)[] {
  if (process.platform !== "linux")
    return execFileSync("/bin/ps", ["-o", "pgid=", "-o", "tpgid=", "-p", `${process.pid}`], { encoding: "utf8" })
      .trim()
      .split(/\s+/);
  const stat = readFileSync("/proc/self/stat", "utf8");
  const [, , own, , , foreground] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return [own, foreground];
}

/** Whether Ctrl-C reaches this process and its children. Where its input and output lead is only a guess at that. */
export function isInForeground(): boolean {
  // Windows has no way to send the keyboard's signals to one process.
  if (IS_WINDOWS) return true;
  try {
    const [own, foreground] = groups();
    return own === foreground;
  } catch {
    return [0, 1, 2].some(isatty);
  }
}
