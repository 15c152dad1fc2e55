import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const HOME_PREFIX = "purser-test-";

/**
 * Leaves a file in the folder's place. A core that was still starting would make the folder again, with the default
 * policy, whose endpoint is not on loopback.
 *
 * A killed program's helpers outlive it for a moment, and Electron's save files as they go. `rmSync` may then throw, or
 * return with the folder still there, so this goes on until the file stands.
 */
export async function closeHome(home) {
  for (const giveUpAt = performance.now() + 30_000; ; await sleep(10))
    try {
      rmSync(home, { recursive: true, force: true });
      return writeFileSync(home, "");
    } catch (error) {
      if (performance.now() > giveUpAt) throw error;
    }
}

/** vitest calls this once every test has ended. */
export function teardown() {
  for (const entry of readdirSync(tmpdir(), { withFileTypes: true }))
    if (entry.isFile() && entry.name.startsWith(HOME_PREFIX)) rmSync(join(tmpdir(), entry.name), { force: true });
}
