import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/clients/*.test.js"],
    globalSetup: ["test/rig/closed-homes.js"],
    setupFiles: ["test/rig/not-at-midnight.js"],
    testTimeout: 300_000,
    hookTimeout: 120_000,
  },
});
