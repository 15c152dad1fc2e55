import { mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectToCore } from "../../src-core/ipc/connect.ts";
import { pathsOf } from "../../src-core/ipc/paths.ts";

const STARTS = "It looks for a core to start.";

test.for([
  ["another user's agent/ alone starts no core", ["agent"], false, "once its owner has started the core"],
  ["its own agent/ alone starts a core", ["agent"], true, STARTS],
  ["an empty data directory starts a core", [], false, STARTS],
  ["a whole data directory starts a core", ["agent", "private"], false, STARTS],
])("a client with %s", async ([, folders, isOwn, message]) => {
  const dataDir = mkdtempSync(join(tmpdir(), "purser-test-"));
  const { getuid } = process;
  onTestFinished(() => {
    process.getuid = getuid;
    rmSync(dataDir, { recursive: true });
  });
  for (const folder of folders) mkdirSync(join(dataDir, folder));
  if (!isOwn) process.getuid = () => statSync(dataDir).uid + 1;
  const findCore = () => Promise.reject(new Error(STARTS));
  await expect(connectToCore(pathsOf(dataDir), { channel: "rpc" }, findCore)).rejects.toThrow(message);
});
