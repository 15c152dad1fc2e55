import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const HOME_PREFIX = "purser-test-";

/**
 * Leaves a file in the folder's place. A core that was still starting would make the folder again, with the default
 * policy, whose endpoint is not on loopback.
 */
export function closeHome(home) {
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  writeFileSync(home, "");
}

/** vitest calls this once every test has ended. */
export function teardown() {
  for (const entry of readdirSync(tmpdir(), { withFileTypes: true }))
    if (entry.isFile() && entry.name.startsWith(HOME_PREFIX)) rmSync(join(tmpdir(), entry.name), { force: true });
}
