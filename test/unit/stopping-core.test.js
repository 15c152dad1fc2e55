import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { connectToCore } from "../../src-core/ipc/connect.ts";
import { PROTOCOL } from "../../src-core/ipc/hello.ts";
import { pathsOf } from "../../src-core/ipc/paths.ts";
import { listenAt } from "../../src-core/sockets/socket-file.ts";
import { VERSION } from "../../src-core/system/version.ts";

/** Connects while each core that is started finds the lock taken, and 20 s pass. One answers after `tries` of them. */
function connectAfter(tries) {
  const paths = pathsOf(mkdtempSync(join(tmpdir(), "purser-stopping-")));
  const script = join(paths.dataDir, "finds-the-lock-taken.cjs");
  mkdirSync(paths.agent);
  const tally = join(paths.dataDir, "tally");
  writeFileSync(tally, "");
  writeFileSync(script, `require("fs").appendFileSync(${JSON.stringify(tally)}, "x");`);
  const server = createServer((socket) =>
    socket.resume().end(`${JSON.stringify({ protocol: PROTOCOL, version: VERSION })}\n`),
  );
  let started = 0;
  const now = vi.spyOn(performance, "now").mockImplementation(() => 20_000 * statSync(tally).size);
  onTestFinished(() => {
    now.mockRestore();
    server.close();
    rmSync(paths.dataDir, { recursive: true, force: true, maxRetries: 5 });
  });
  return connectToCore(paths, { channel: "rpc" }, script, () => {
    if (++started === tries) void listenAt(server, paths.agentSocket, 0o600);
  });
}

test("a client waits past its usual 30 s for a core that is stopping to make way", async () => {
  expect((await connectAfter(4)).welcome.version).toBe(VERSION);
});

test("a client that waits in vain for a stopping core gives up after five minutes", async () => {
  await expect(connectAfter(Infinity)).rejects.toThrow(/did not answer within 300 s/);
});
