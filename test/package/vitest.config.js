import { defineConfig } from "vitest/config";

const canMount = process.platform === "linux" && process.getuid() === 0;
if (!canMount && process.platform !== "win32")
  console.log("container.test.js is left out: it mounts file systems, which needs root on Linux.");

export default defineConfig({
  test: {
    include: ["test/package/*.test.js"],
    globalSetup: ["test/rig/closed-homes.js"],
    exclude: [
      ...(canMount ? [] : ["test/package/container.test.js"]),
      ...(process.platform === "win32" ? [] : ["test/package/windows.test.js"]),
    ],
    // One file at a time, since packing reads dist/ and may write it.
    fileParallelism: false,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
