import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ThreadPool } from "../../src-core/system/thread-pool.ts";

const SCRIPT = `let done = 0;
export default ({ job }) => (job === "die" ? process.exit(1) : { result: ++done });`;

/** A pool of one thread, whose script is not there until it is installed. */
function openPool() {
  const folder = mkdtempSync(join(tmpdir(), "purser-threads-"));
  const script = join(folder, "thread.mjs");
  const pool = new ThreadPool(script, { threads: 1, idleMs: 60_000 });
  onTestFinished(async () => {
    await pool.close();
    rmSync(folder, { recursive: true });
  });
  return { pool, install: () => writeFileSync(script, SCRIPT) };
}

test("a thread whose file an upgrade has removed fails its job, and does not end the core", async () => {
  const { pool, install } = openPool();
  await expect(pool.run("count")).rejects.toThrow("thread.mjs");
  install();
  expect(await pool.run("count")).toBe(1);
});

test("no job waits for ever behind a thread that has died", async () => {
  const { pool, install } = openPool();
  install();
  const ended = await Promise.allSettled([pool.run("die"), pool.run("count")]);
  expect(ended.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  expect(await pool.run("count")).toBe(1);
});

test("jobs run in the order in which they came", async () => {
  const { pool, install } = openPool();
  install();
  expect(await Promise.all([1, 2, 3, 4, 5].map(() => pool.run("count")))).toEqual([1, 2, 3, 4, 5]);
});
