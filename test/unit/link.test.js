import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Link } from "../../src-core/ipc/link.ts";

test.for([
  ["one message", (link) => link.send("result")],
  [
    "several at once",
    (link) => {
      link.socket.cork();
      for (const message of ["chunk", "result"]) link.send(message);
      link.socket.uncork();
    },
  ],
])(
  "what a caller said as it left is heard, though the core first wrote it %s",
  async ([, write], { onTestFinished }) => {
    const folder = mkdtempSync(join(tmpdir(), "purser-"));
    const server = createServer().listen(join(folder, "socket"));
    onTestFinished(() => server.close() && rmSync(folder, { recursive: true }));
    const caller = connect(server.address());
    const [[socket]] = await Promise.all([once(server, "connection"), once(caller, "connect")]);
    const [link, heard] = [new Link(socket), []];
    link.listen((line) => heard.push(line));

    caller.write("given\n");
    caller.destroy();
    write(link);
    await link.closed;
    expect(heard).toEqual(["given"]);
  },
);
