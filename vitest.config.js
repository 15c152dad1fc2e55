import { realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { isMet, NotRunReporter } from "./test/rig/needs.js";

const project = (name, more) => ({
  extends: true,
  test: { name, include: [`test/${name}/**/*.test.js`], ...more },
});
const REAL_TIME = "test/rig/not-at-midnight.js";

/**
 * Long files start first and the short unit tests last, so that both workers end together. The desktop runs beside the
 * simulation, which takes one core and no more, and not beside tests that start many processes at once.
 */
const ORDER = ["simulation/", "desktop/", "e2e/chaos", "e2e/fleet", "e2e/live", "e2e/chain", "e2e/", "unit/"];

class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => ORDER.findIndex((start) => moduleId.includes(`/test/${start}`));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // Bounds for a hang, not for speed: no test asserts how long anything takes.
    testTimeout: 180_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    maxConcurrency: 4,
    // Each test makes its own mocks. Clearing all of them as one test starts would empty those of the tests that run beside it.
    clearMocks: false,
    env: {
      // Every file's worker loads the same large libraries.
      NODE_COMPILE_CACHE: join(import.meta.dirname, "node_modules/.cache/compiled"),
      // It is behind a link on a Mac, and may be a short name on Windows. Tests compare paths.
      [process.platform === "win32" ? "TEMP" : "TMPDIR"]: realpathSync.native(tmpdir()),
    },
    sequence: { sequencer: LongestFirst },
    globalSetup: ["test/rig/closed-homes.js"],
    setupFiles: ["test/rig/track-test.js"],
    reporters: ["default", new NotRunReporter()],
    projects: [
      // Loading the source afresh for each file would add more than half to their time. A test puts back whatever global it changes.
      project("unit", { isolate: false, unstubEnvs: true }),
      project("simulation"),
      project("e2e", { setupFiles: [REAL_TIME] }),
      // These drive X11 and the GNOME keyring.
      ...(isMet("linux") ? [project("desktop", { setupFiles: ["test/rig/own-desktop.js", REAL_TIME] })] : []),
    ],
  },
});
