import { join } from "node:path";
import Database from "better-sqlite3";
import { describe } from "vitest";
import { replaceFile } from "../../src-core/system/files.ts";
import { startChain } from "../rig/chain.js";
import { ROOT } from "../rig/owner.js";
import { reaches, test, until, usdc } from "./fixtures.js";

const [SECOND, MINUTE, YEAR] = [1000, 60_000, 365 * 86_400_000];
const PAID = "paid_delivered";
const codesOf = ({ problems }) => problems.map(({ code }) => code);

/** Runs a core whose clock is ahead by `errorMs`, and returns what sets that clock. */
async function serveWithClock(owner, errorMs) {
  const file = join(owner.home, "clock-error");
  const setError = (ms) => replaceFile(file, String(ms));
  setError(errorMs);
  await owner.serve([], {
    node: ["--require", join(ROOT, "test/rig/wrong-clock.cjs")],
    env: { CLOCK_ERROR_FILE: file },
  });
  return setError;
}

describe.concurrent("a wrong clock", () => {
  test("a year ahead, it signs nothing and is named everywhere, until it is put right", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, merchant] = [await newOwner(), await newMerchant()];
    const setError = await serveWithClock(owner, YEAR);
    const [agent, tray] = [await owner.agent(), await owner.tray()];
    const named = expect.stringContaining("clock is 365 days ahead");
    for (const url of [merchant.url, `${rig.shop.url}/mpp`])
      expect(await agent.fetch(url)).toMatchObject({ denyCode: "clock_wrong", charged: "no", next: named });
    expect([(await tray.call("state")).status.problems, (await owner.cli(["status"])).stdout]).toEqual([
      [{ code: "clock_wrong", message: named }],
      named,
    ]);

    setError(0);
    expect([(await agent.fetch(merchant.url)).outcome, codesOf(await agent.status())]).toEqual([PAID, []]);
    setError(YEAR);
    expect([(await agent.fetch(merchant.url)).denyCode, merchant.payments.length]).toEqual(["clock_wrong", 1]);
  });

  test.for([
    ["90 s behind", -90 * SECOND],
    ["8 minutes ahead", 8 * MINUTE],
  ])("%s, it pays on the chain's time", async ([, errorMs], { rig, newOwner, newMerchant, expect }) => {
    const [owner, merchant] = [await newOwner(), await newMerchant({ lifetime: 60 })];
    await serveWithClock(owner, errorMs);
    const agent = await owner.agent();
    const result = await agent.fetch(merchant.url);
    expect([result.outcome, (await agent.fetch(`${rig.shop.url}/mpp`)).outcome]).toEqual([PAID, PAID]);
    expect(Number(merchant.payments[0].payload.authorization.validBefore)).toBeLessThan(Date.now() / SECOND + 62);
    await reaches(agent, result, "settled");
    expect([codesOf(await agent.status()), await owner.paid()]).toEqual([[], usdc(0.02)]);
  });

  test("is not blamed for a test chain that has mined nothing for two days", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const chain = await startChain({ blockTime: 0 });
    try {
      const [owner, merchant] = [await newOwner({ chain }), await newMerchant({ chain })];
      // The chain stays where it is, and the rest of the world moves on.
      const later = 2 * 86_400_000;
      merchant.onUnpaid = ({ response, ask }) => {
        response.setHeader("date", new Date(Date.now() + later).toUTCString());
        ask();
      };
      await serveWithClock(owner, later);
      const agent = await owner.agent();
      expect((await agent.fetch(merchant.url)).outcome).toBe(PAID);
      expect(codesOf(await agent.status())).not.toContain("clock_wrong");
    } finally {
      chain.stop();
    }
  });

  test("leaves no budget day in the future, once the chain has been read", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    await owner.cli(["status"]);
    await owner.cli(["stop"]);
    const db = new Database(owner.file("private/ledger.db"));
    db.exec("REPLACE INTO settings VALUES ('lastDay', '2099-01-01')").close();
    const agent = await owner.agent();
    await until(async () => (await agent.status()).date !== "2099-01-01");
    expect((await agent.status()).date).toBe(new Date().toISOString().slice(0, 10));
  });
});
