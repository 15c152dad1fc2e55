import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readSync } from "node:fs";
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

test("Ctrl-C ends it when the pipe's reader has stalled, and the repeat is free", async ({ rig, newOwner, expect }) => {
  needs("unix");
  const owner = await newOwner();
  const path = join(owner.home, "pipe");
  execFileSync("mkfifo", [path]);
  const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  // The shop sends it back, and it is more than a pipe holds.
  const body = "x".repeat(90_000);
  const purchase = ["fetch", `${rig.shop.url}/item?usd=0.01`, "-H", "Content-Type: text/plain", "-d", body];
  const child = owner.spawn([...purchase, "-o", path]);
  try {
    await expect.poll(() => readSync(reader, Buffer.alloc(1)), { timeout: 30_000 }).toBe(1);
    child.kill("SIGINT");
    await expect.poll(() => child.signalCode, { timeout: 5000 }).toBe("SIGINT");
  } finally {
    child.kill("SIGKILL");
    closeSync(reader);
  }
  const repeat = (await owner.cli([...purchase, "--json"])).json();
  expect([repeat.replayed, JSON.parse(repeat.body).body]).toEqual([true, body]);
});
