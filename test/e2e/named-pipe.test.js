import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { needs } from "../rig/needs.js";
import { test } from "./fixtures.js";

test("Ctrl-C ends `purser fetch` while -o waits for a named pipe's reader", async ({ rig, newOwner, expect }) => {
  needs("unix");
  const owner = await newOwner();
  const path = join(owner.home, "pipe");
  execFileSync("mkfifo", [path]);
  const child = owner.spawn(["fetch", `${rig.shop.url}/free`, "-o", path]);
  try {
    // Nothing shows that it has begun to wait.
    await sleep(2000);
    child.kill("SIGINT");
    await expect.poll(() => child.signalCode, { timeout: 5000 }).toBe("SIGINT");
  } finally {
    child.kill("SIGKILL");
  }
});
