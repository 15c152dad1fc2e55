import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { jsonWithBody } from "../../src-core/api/http/json-body.ts";
import { bodyInMemory, readBytes } from "../../src-core/content/body.ts";
import { Downloads } from "../../src-core/content/downloads.ts";
import { Overflow } from "../../src-core/content/overflow.ts";
import { NoRoomError, Spool } from "../../src-core/content/spool.ts";
import { verifyLedger } from "../../src-core/ledger/verify.ts";
import { draftReceipt } from "../../src-core/payment/receipt.ts";
import { UnpaidReceipts } from "../../src-core/purchase/unpaid-receipts.ts";
import { DAY, MINUTE, UNPAID_RECEIPTS } from "../../src-core/system/limits.ts";
import { Semaphore } from "../../src-core/system/semaphore.ts";
import { createCore } from "./in-memory-core.js";

/** Its timers run when the test says so. */
function createClock() {
  const timers = new Set();
  return {
    time: Date.now(),
    now() {
      return this.time;
    },
    after(_, run) {
      timers.add(run);
      return () => timers.delete(run);
    },
    fire() {
      for (const run of [...timers]) if (timers.delete(run)) run();
    },
  };
}

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "purser-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

describe("a semaphore", () => {
  test("has room for a small user however much a large one wants", () => {
    const semaphore = new Semaphore({ pool: 10, reserve: 4, little: 2 });
    const takes = (holder, count) => Array.from({ length: count }, () => semaphore.tryTake(holder, 1)).filter(Boolean);
    expect(["large", "second", "third"].map((holder) => takes(holder, 20).length)).toEqual([10, 2, 2]);
  });

  test("keeps a queue for as long as it moves, and then refuses at once", async () => {
    const clock = createClock();
    const semaphore = new Semaphore({ pool: 1, reserve: 0, little: 0 }, clock);
    const take = () => semaphore.take("agent", 1, { patienceMs: 1 });
    const first = await take();
    const [second, third, fourth] = [take(), take(), take()];
    first.release();
    clock.fire();
    (await second).release();
    clock.fire();
    clock.fire();
    expect([Boolean(await third), await fourth, await take()]).toEqual([true, undefined, undefined]);
  });
});

describe("an agent that loops on a refused call", () => {
  const stored = ({ ledger }) => ledger.sql.value("SELECT count(*) FROM receipts");

  test("stores little for each, however long its URL", async () => {
    const core = createCore({ deny: ["denied.example"] });
    const size = () => core.ledger.sql.db.serialize().length;
    const before = size();
    const noise = (length) => Array.from({ length: length / 36 }, () => randomUUID()).join("");
    for (let count = 0; count < 100; count++) await core.buy({ url: `https://denied.example/${noise(16_000)}` });
    expect([stored(core), (size() - before) / 100 < 3000]).toEqual([100, true]);
  });

  test("is only sampled past a day's allowance, even by a new core, and payments go on", async () => {
    const core = createCore({ deny: ["denied.example"] });
    const subject = { agent: "agent", method: "GET", url: "", host: "", ts: core.now };
    // An earlier core's, since this one has not counted yet.
    const earlier = new UnpaidReceipts(core.ledger);
    core.ledger.transaction(() => {
      for (let id = 0; id < UNPAID_RECEIPTS.perAgent; id++) earlier.record(draftReceipt({ ...subject, id: `${id}` }));
    });
    const refuse = async (agent) => {
      const { receipt } = await core.call({ url: "https://denied.example/", agent });
      return [receipt.denyCode, core.ledger.records.receipt(receipt.id)?.notes.at(-1) ?? receipt.notes.at(-1)];
    };
    const notes = [await refuse("agent"), await refuse("agent"), await refuse("agent"), await refuse("other")];
    core.now += MINUTE;
    notes.push(await refuse("agent"));
    expect(notes).toEqual(
      ["sampled:0", "receipt_not_recorded", "receipt_not_recorded", "host_denied", "sampled:2"].map((note) => [
        "host_denied",
        note,
      ]),
    );

    const before = stored(core);
    expect([await core.buy(), await core.buy(), stored(core) - before]).toEqual([
      "paid_delivered",
      "paid_delivered",
      2,
    ]);
    core.now += DAY;
    expect(await refuse("agent")).toEqual(["host_denied", "host_denied"]);
    expect(verifyLedger(core.ledger.sql.db, core.ledger.head).ok).toBe(true);
  });
});

test("free downloads expire and make way, the largest user's first, and paid ones stay", async () => {
  const [folder, clock] = [scratch(), createClock()];
  const open = () => new Downloads(folder, false, clock, { keepMs: DAY, maxBytes: 30, leastBytes: 1 });
  const downloads = open();
  const save = (agent, isPaid = false) =>
    downloads.save({ receiptId: crypto.randomUUID(), agent, isPaid, body: bodyInMemory(Buffer.alloc(10)) });
  const paths = [await save("loop", true), await save("quiet")];
  for (let count = 0; count < 4; count++) paths.push(await save("loop"));
  await expect.poll(() => paths.map(existsSync)).toEqual([true, true, false, false, true, true]);
  clock.time += DAY + MINUTE;
  open();
  await expect.poll(() => readdirSync(folder).map((name) => join(folder, name))).toEqual([paths[0]]);
});

describe("an answer", () => {
  const chunks = Array(4).fill(Buffer.alloc(100_000, "x"));

  test("that the disk will not take waits its turn for memory, and arrives whole", async () => {
    const [blocked, clock] = [join(scratch(), "file"), createClock()];
    writeFileSync(blocked, "");
    const room = { overflow: new Overflow(clock) };
    const spools = [1, 2].map((name) => new Spool(join(blocked, `${name}`), clock, room));
    const more = Promise.withResolvers();
    const first = spools[0].fill(
      (async function* () {
        yield* chunks;
        await more.promise;
      })(),
      () => {},
    );
    await expect.poll(() => spools[0].size).toBe(400_000);
    const second = spools[1].fill(chunks, () => {});
    await expect.poll(() => spools[1].isUnwritten).toBe(true);
    await turn();
    expect(spools[1].size).toBe(200_000);
    more.resolve();
    await Promise.all([first, second]);
    for (const spool of spools) expect((await readBytes(spool)).length).toBe(400_000);
  });

  test("that is free stops when free answers have all their room on disk, and gives it back", async () => {
    const [folder, clock] = [scratch(), createClock()];
    const disk = new Semaphore({ pool: 500_000, reserve: 0, little: 0 });
    const largePieces = new Semaphore({ pool: 0, reserve: 0, little: 0 });
    const room = { overflow: new Overflow(clock), largePieces, takeDisk: (bytes) => disk.tryTake("agent", bytes) };
    const [first, second, third] = ["1", "2", "3"].map((name) => new Spool(join(folder, name), clock, room));
    const release = first.hold();
    await first.fill(chunks, () => {});
    await expect(second.fill(chunks, () => {})).rejects.toThrow(NoRoomError);
    release();
    await third.fill(chunks, () => {});
    expect(third.place).toBe("file");
  });

  test.for([
    ["body", Buffer.from('\ufeff潮 "汐"\n\u{1f30a}\0')],
    ["body", Buffer.alloc(0)],
    ["bodyBase64", Buffer.from("text, cut in a 潮").subarray(0, -1)],
    ["bodyBase64", Buffer.from([255, 0, 1, 2, 3, 4, 5])],
  ])("streams as JSON in %s, wherever its chunks end", async ([name, bytes]) => {
    const body = { size: bytes.length, read: () => [...bytes].map((byte) => Buffer.of(byte)) };
    const json = (await Array.fromAsync(await jsonWithBody({ status: 200 }, body))).join("");
    expect(JSON.parse(json)).toEqual({ status: 200, [name]: bytes.toString(name === "body" ? "utf8" : "base64") });
  });
});
