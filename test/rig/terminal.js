import { spawn } from "node:child_process";
import { once } from "node:events";
import { needs } from "./needs.js";
import { CLI } from "./owner.js";

export const IN_A_TERMINAL = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

/** Runs a command in a real pseudo-terminal. Each of `replies` is a prompt to wait for, and the line to type at it, or a function of the screen. */
export async function atTerminal(owner, args, replies = [], env = {}) {
  needs("debian");
  const child = spawn("python3", ["-c", IN_A_TERMINAL, process.execPath, CLI, ...args], {
    env: { ...owner.env, ...env },
    cwd: owner.home,
  });
  owner.onClose(() => child.kill("SIGKILL"));
  const waiting = [...replies];
  let [screen, read] = ["", 0];
  child.stdout.on("data", (chunk) => {
    screen += chunk;
    if (!waiting[0]?.[0].test(screen.slice(read))) return;
    read = screen.length;
    const [, line] = waiting.shift();
    child.stdin.write(`${typeof line === "function" ? line(screen) : line}\r`);
  });
  const [code] = await once(child, "close");
  return { code, screen, unasked: waiting.length };
}
