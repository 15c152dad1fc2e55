import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { messageFor } from "../../src-core/notices/formats.ts";
import { Notices } from "../../src-core/notices/notices.ts";
import { dropMasks, maskUrls, unmaskUrls } from "../../src-core/policy/mask-urls.ts";
import { parsePolicy } from "../../src-core/policy/parse-policy.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src-core/system/limits.ts";
import { createScheduler } from "../simulation/scheduler.js";
import { createCore, PAYEE, PAYER } from "./in-memory-core.js";

const TOPIC = "https://ntfy.example/topic";

/** Real notices over the real ledger. Each payment of $0.25 needs the owner. */
async function setUp(policy = {}) {
  const core = createCore({ approval: { mode: "queue" }, notify: { url: TOPIC }, ...policy }, { amount: "250000" });
  const time = { real: core.now, skew: 0 };
  const { clock, fireTimers } = createScheduler(time);
  const it = { core, time, status: () => 200, reply: '{"event":"message"}', tried: [], taken: [] };
  const transport = async ({ method, url, body }) => {
    const message = { method, url: url.href, at: time.real, ...(body && JSON.parse(body)) };
    const status = it.status(message);
    it.tried.push(message);
    if (status === 200) it.taken.push(message);
    return { status, headers: {}, body: Readable.from([Buffer.from(it.reply)]), discard() {} };
  };
  let count = 0;
  it.restart = async () => {
    await it.notices?.stop();
    core.ledger.removeAllListeners("record");
    const settings = () => core.policy.notify;
    const reserveWarnings = () => it.reserveWarnings ?? [];
    it.notices = new Notices({
      ledger: core.ledger,
      clock,
      transport,
      log() {},
      settings,
      reserveWarnings,
      onChange() {},
    });
    it.notices.start();
  };
  it.pass = async (ms, step = SECOND) => {
    for (let left = ms; left > 0; left -= step) {
      core.now = time.real += step;
      fireTimers();
      await new Promise(setImmediate);
    }
  };
  it.ask = (agent = "agent") => core.buy({ agent, url: `https://shop.example/${count++}` });
  it.steal = () =>
    core.ledger.append({
      ...{ kind: "outflow", id: `theft ${count++}`, ts: core.now, network: TOKENS[0].network, symbol: "USDC" },
      ...{ decimals: 6, from: PAYER, to: PAYEE, amountAtomic: "3000000", txHash: null },
    });
  it.alarms = () => it.taken.filter(({ priority }) => priority === 5);
  await it.restart();
  return it;
}

test("nothing is sent unless the policy says where", async () => {
  const it = await setUp({ notify: {} });
  await it.ask();
  it.steal();
  await it.pass(10 * SECOND);
  expect([it.tried, it.core.ledger.settings.get("notices")]).toEqual([[], undefined]);
});

test("a reserve's warning is sent once a week, across restarts, and names no address", async () => {
  const it = await setUp();
  it.reserveWarnings = ["reserve_running_out", "reserve_unreadable"].map((code) => ({ code, message: PAYER }));
  await it.pass(2 * MINUTE);
  await it.restart();
  await it.pass(6 * DAY, HOUR);
  expect(it.taken).toMatchObject([{ message: expect.stringMatching(/^Its draws run out within a month/) }]);
  await it.pass(2 * DAY, HOUR);
  expect(it.taken).toHaveLength(2);
  expect(JSON.stringify(it.taken)).not.toContain(PAYER);
});

test("a day of loops and restarts stays under 250 messages, and the alarm still goes at once", async () => {
  const it = await setUp({ caps: { perHostDailyUsd: 0.3 } });
  for (let round = 0; round < DAY / (10 * MINUTE); round++) {
    it.core.offer.amount = "500000";
    await it.ask();
    it.core.offer.amount = "250000";
    await it.ask();
    await it.notices.sendTest().catch(() => {});
    await it.pass(4 * SECOND);
    it.core.answer("deny");
    await it.pass(2 * SECOND);
    await it.pass(10 * MINUTE - 6 * SECOND, 297 * SECOND);
    await it.restart();
  }
  it.steal();
  await it.pass(SECOND);
  expect(it.alarms()).toHaveLength(1);
  expect(it.tried.length).toBeGreaterThan(150);
  // The alarm's own allowance for a day is 30.
  expect(it.tried.length + 30).toBeLessThan(250);
});

test("requests past the allowance come in one later notice, in which a loop hides no other agent", async () => {
  const it = await setUp({ caps: { dailyUsd: 10, perHostDailyUsd: 10 } });
  for (let index = 0; index < 18; index++) {
    await it.ask("looper");
    await it.pass(2 * SECOND);
  }
  await it.ask("quiet");
  await it.pass(31 * MINUTE, MINUTE);
  expect(it.taken).toHaveLength(13);
  expect(it.taken[12]).toMatchObject({
    title: expect.stringContaining("7 requests wait"),
    message: expect.stringMatching(/looper.*\n.*quiet.*And 3 more/s),
  });
});

test("a notice of two requests is withdrawn once both are over, and an ntfy that cannot withdraw is no fault", async () => {
  const it = await setUp();
  it.status = ({ method }) => (method === "DELETE" ? 404 : 200);
  await it.ask();
  await it.ask();
  await it.pass(3 * SECOND);
  it.core.answer("deny");
  await it.pass(3 * SECOND);
  expect(it.tried).toHaveLength(1);
  await it.pass(2 * HOUR, MINUTE);
  expect(it.tried.slice(1)).toMatchObject([{ method: "DELETE", url: `${TOPIC}/${it.taken[0].sequence_id}` }]);
  expect(it.notices.view.failure).toBeNull();
});

test("a server that is down gets few tries, and afterwards the alarm once and no request that has lapsed", async () => {
  const it = await setUp();
  it.status = () => 503;
  await it.ask();
  it.steal();
  await it.pass(3 * HOUR, 20 * SECOND);
  expect(it.tried.length).toBeLessThan(25);
  expect(it.notices.view.failure).toBe("ntfy.example answered 503.");
  it.status = () => 200;
  await it.pass(16 * MINUTE, MINUTE);
  await it.restart();
  await it.pass(5 * SECOND);
  expect([it.taken.length, it.alarms().length, it.notices.view.failure]).toEqual([1, 1, null]);
});

test("thefts past the allowance are told later, and those that the owner has marked as seen are not", async () => {
  const it = await setUp();
  for (let index = 0; index < 8; index++) {
    it.steal();
    await it.pass(2 * SECOND);
  }
  await it.pass(HOUR, MINUTE);
  expect([it.alarms().length, it.alarms()[6].message.endsWith("And 4 more.")]).toEqual([7, true]);
  it.steal();
  it.core.ledger.markOutflowsSeen();
  await it.pass(2 * HOUR, MINUTE);
  expect(it.alarms()).toHaveLength(7);
});

test("a clock that was a year ahead silences nothing afterwards", async () => {
  const it = await setUp();
  it.time.skew = 365 * DAY;
  it.steal();
  await it.pass(2 * SECOND);
  it.time.skew = 0;
  it.steal();
  await it.pass(HOUR + 2 * MINUTE, MINUTE);
  expect(it.alarms()).toHaveLength(2);
});

test("a web page that answers 200 is not taken for ntfy", async () => {
  const it = await setUp();
  it.reply = "<html>";
  await expect(it.notices.sendTest()).rejects.toThrow("did not answer as ntfy does");
});

test("no text becomes markup, a mention or a link, or outgrows a message, in any format", () => {
  const pieces = ["@everyone", "<!channel>", "<@U1>", "[a](https://evil.example)", "www.evil.example", "evil。example"];
  const more = ["10.0.0.1", "**b**", "`c`", "||d||", "\r\nActions: view", "\u202e", "tel:+1", "字".repeat(400), " "];
  const text = fc.array(fc.oneof(fc.constantFrom(...pieces, ...more), fc.string())).map((parts) => parts.join(""));
  const format = fc.constantFrom("ntfy", "webhook", "slack", "discord");
  fc.assert(
    fc.property(text, format, (line, format) => {
      const notice = { id: "id", kind: "cap", title: "Title", lines: Array(4).fill(line) };
      const { json } = messageFor(notice, { url: TOPIC, format, machine: "box" });
      const words = json.message ?? json.text ?? json.content;
      expect(words.replace(/\[\.\](?!\()|\[\.?…/g, " ")).not.toMatch(
        /[<>@*_~`[\]|/\r\u202e]|[.。]\p{L}|\d\.\d+\.\d|tel:\+/u,
      );
      expect(words.split("\n")).toHaveLength(json.message === undefined ? 5 : 4);
      expect([words.length <= 2000, Buffer.byteLength(words) <= 4096]).toEqual([true, true]);
    }),
    { seed: 1, numRuns: 500 },
  );
  const plain = { id: "id", kind: "cap", title: "T", lines: ["$1,000.25 of $2.00. It resets at 00:00 UTC."] };
  expect(messageFor(plain, { url: TOPIC, format: "discord", machine: "box" }).json).toEqual({
    content: `Purser on box: T\n${plain.lines[0]}`,
    allowed_mentions: { parse: [] },
    flags: 4,
  });
});

test.for([
  [{ url: "https://ntfy.example" }, '"notify.url" must end in an ntfy topic'],
  [{ url: "my-topic" }, '"notify.url" must be an http or https URL'],
  [{ url: "https://hooks.slack.com/services/T/B/x" }, 'must be "slack" for hooks.slack.com'],
  [{ token: "Bearer a-secret-token-of-some-length" }, '"notify.token" must be an access token'],
  [{ machine: " " }, '"notify.machine" must be a name'],
])("the mistake in %j is named", ([notify, problem]) => {
  expect(parsePolicy(JSON.stringify({ notify })).problem).toContain(problem);
});

test("a token is masked in comments too, and a policy whose secrets are lost turns notices off", () => {
  const notify = JSON.stringify({ url: `${TOPIC}-secret`, token: "a-secret-token-of-some-length" });
  const text = `{ "notify": ${notify} // "token": "an-old-secret", or tk_${"secret".padEnd(29, "0")}\n}`;
  const masked = maskUrls(text);
  expect([masked.includes("secret"), maskUrls(masked), unmaskUrls(masked, text)]).toEqual([false, masked, text]);
  expect(parsePolicy(masked).problem).toBeUndefined();
  expect(parsePolicy(dropMasks(masked)).policy.notify).toMatchObject({ url: null, token: null });
});
