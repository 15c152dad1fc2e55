import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll } from "vitest";

// Each file gets a screen and a session bus of its own, so that two can run at once without sharing a keyboard or a tray.
// The desktop lasts until its input closes, which it also does if this process is killed.
const desktop = spawn(
  "bash",
  [join(import.meta.dirname, "../../build/desktop.sh"), "sh", "-c", "env; echo ready; exec cat"],
  { stdio: ["pipe", "pipe", "inherit"] },
);
const ended = once(desktop, "exit");

async function enter() {
  for await (const line of createInterface({ input: desktop.stdout })) {
    if (line === "ready") return;
    const [, name, value] = /^(DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|NO_AT_BRIDGE)=(.*)/.exec(line) ?? [];
    if (name) process.env[name] = value;
  }
  throw new Error("The virtual desktop did not start.");
}

await enter();
afterAll(async () => {
  desktop.stdin.end();
  await ended;
});
