import { defineConfig } from "vitest/config";

export default defineConfig({
  // One file at a time, since packing reads dist/ and may write it.
  test: { include: ["test/package/*.test.js"], fileParallelism: false, testTimeout: 600_000, hookTimeout: 600_000 },
});
