import { defineConfig } from "vitest/config";

const project = (name, more) => ({ extends: true, test: { name, include: [`test/${name}/**/*.test.js`], ...more } });
const realTime = { setupFiles: ["test/rig/not-at-midnight.js"] };

export default defineConfig({
  test: {
    // Bounds for a hang, not for speed: no test asserts how long anything takes.
    testTimeout: 180_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    maxConcurrency: 4,
    projects: [
      project("unit"),
      project("simulation"),
      project("e2e", realTime),
      // These drive X11 and the GNOME keyring.
      ...(process.platform === "linux"
        ? [project("desktop", { ...realTime, fileParallelism: false, sequence: { groupOrder: 1 } })]
        : []),
    ],
  },
});
