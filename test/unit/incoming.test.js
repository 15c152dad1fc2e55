import { once } from "node:events";
import { PassThrough } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { Incoming } from "../../src-core/library/incoming.ts";
import { LEAVING_MS } from "../../src-core/system/limits.ts";

test("a reader that transfers a piece's buffer loses none of the pieces that arrived with it", async () => {
  const incoming = new Incoming(() => {});
  const read = Buffer.from(new TextEncoder().encode("{line}one {line}two").buffer);
  incoming.listeners.head({ url: "https://api.example.com/", status: 200, headers: {} });
  incoming.listeners.chunk(read.subarray(6, 10));
  incoming.listeners.chunk(read.subarray(16));
  incoming.succeed();

  let text = "";
  for await (const piece of (await incoming.response).body)
    text += Buffer.from(structuredClone(piece, { transfer: [piece.buffer] }));
  expect(text).toBe("one two");
});

test("a script that has given up can exit, even if the core never answers", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const socket = new PassThrough();
  const { recipient } = new Incoming(() => {});
  void recipient.fetch({ link: { socket }, call: () => once(socket, "close") }, {});
  recipient.leave("timeout");
  expect(socket.destroyed).toBe(false);
  vi.advanceTimersByTime(LEAVING_MS);
  expect(socket.destroyed).toBe(true);
  await recipient.told;
});
