import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { reply } from "../../src-core/api/http/reply.ts";

test.for([
  ["stays", Infinity, true],
  ["leaves before the last piece", 0, false],
  ["leaves between the last piece and the answer's end", 1, false],
])("an answer is written only if its client had all of it: one that %s", async ([, leavesAfter, isWritten]) => {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = connect(server.address().port, "127.0.0.1");
  onTestFinished(() => {
    client.destroy();
    server.close();
  });
  client.write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  const [, response] = await once(server, "request");
  async function* pieces() {
    for (const [index, piece] of ["{", "}"].entries()) {
      yield piece;
      if (index !== leavesAfter) continue;
      client.destroy();
      await once(response, "close");
    }
  }
  expect(await reply(response, 200, pieces())).toBe(isWritten);
});
