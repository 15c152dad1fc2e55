import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, describe } from "vitest";
import { toBase64 } from "../rig/merchant.js";
import { createOwner, until, usdc } from "../rig/owner.js";
import { RAILS, startFront } from "../rig/rails.js";
import { reaches } from "./fixtures.js";

const ONLY_IN_LIBRARY = { Tempo: "feePayerSignature", Solana: "SolanaError" };

const claims = (success) => ({
  "payment-response": toBase64({ success, transaction: `0x${"ab".repeat(32)}` }),
  "payment-receipt": toBase64({ status: success ? "success" : "failed", reference: `0x${"ab".repeat(32)}` }),
});

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  async start({}, use) {
    const ends = [];
    await use(async (name, prepare) => {
      const { chain, item, expire, stop, accountOf } = await RAILS[name]();
      const [owner, front] = [await createOwner(chain, { funds: 0 }), await startFront(item)];
      ends.push(owner.close, front.stop, stop);
      const account = accountOf?.(owner.key) ?? owner.address;
      await chain.mint(account, usdc(1));
      await prepare?.(owner);
      const agent = await owner.agent();
      const buy = (path, input) => agent.fetch(`${front.url}/${path}`, input);
      const paid = async () => usdc(1) - (await chain.balanceOf(account));
      /** What the ledger says once the chain has decided everything, and whether an audit agrees. */
      async function books() {
        const { day, problems } = await until(async () => {
          const status = await agent.status();
          return status.holds.length === 0 && status;
        });
        return { spentUsd: day.spentUsd, problems, audit: (await owner.cli(["verify", "--chain"])).code };
      }
      return {
        owner,
        front,
        agent,
        buy,
        paid,
        books,
        expire,
        deposit: (dollars) => chain.mint(account, usdc(dollars)),
      };
    });
    for (const end of ends) await end();
  },
});

describe.concurrent.for(Object.keys(RAILS))("on %s", (rail) => {
  test("retries and crashes send one payment, and two purchases are two", async ({ start, expect }) => {
    const { owner, front, agent, buy, paid, books } = await start(rail);
    front.onPaid = (_, response) => response.writeHead(500).end();
    expect((await buy("a")).outcome).toBe("unknown_settlement");
    front.onPaid = () => owner.killCore();
    expect((await buy("a")).isError).toBe(true);
    await until(() => agent.client.ping().catch(() => false));
    front.onPaid = undefined;
    expect((await buy("a")).outcome).toBe("paid_delivered");
    expect([front.payments.length, new Set(front.payments).size, await paid()]).toEqual([3, 1, usdc(0.01)]);

    expect((await buy("a")).outcome).toBe("paid_delivered");
    front.onPaid = (forward) => forward().then(owner.killCore);
    await buy("b", { intentId: "order" });
    await until(() => agent.client.ping().catch(() => false));
    front.onPaid = undefined;
    expect(await books()).toEqual({ spentUsd: 0.03, problems: [], audit: 0 });
    for (let tries = 0; tries < 2; tries++) await buy("b", { intentId: "order" });
    expect([new Set(front.payments).size, await paid()]).toEqual([3, usdc(0.03)]);
  });

  test("a core loads no other rail's library", async ({ start, expect }) => {
    let list;
    const { buy } = await start(rail, (owner) => {
      const hook = join(owner.home, "hook.cjs");
      list = join(owner.home, "loaded");
      writeFileSync(
        hook,
        `require("node:module").registerHooks({ load(url, context, next) {
          if (url.startsWith("file:")) require("node:fs").appendFileSync(${JSON.stringify(list)}, url + "\\n");
          return next(url, context);
        } });`,
      );
      return owner.serve([], { env: { NODE_OPTIONS: `--require ${JSON.stringify(hook)}` } });
    });
    expect((await buy("a")).outcome).toBe("paid_delivered");
    const files = readFileSync(list, "utf8").trim().split("\n");
    const code = files.map((url) => readFileSync(new URL(url), "utf8")).join();
    const loaded = Object.keys(ONLY_IN_LIBRARY).filter((name) => code.includes(ONLY_IN_LIBRARY[name]));
    expect(loaded).toEqual(rail === "EVM" ? [] : [rail]);
  });

  test("the chain decides, whatever the merchant claims", async ({ start, expect }) => {
    const { owner, front, agent, buy, paid, books, expire, deposit } = await start(rail);
    front.onPaid = (forward, response) => forward().then(() => response.writeHead(402, claims(false)).end("{}"));
    const taken = await buy("taken");
    front.onPaid = (_, response) => response.writeHead(200, claims(true)).end("a gift");
    const untaken = await buy("untaken");
    expect([taken.outcome, untaken.outcome]).toEqual([expect.not.stringMatching(/^paid_delivered/), "paid_delivered"]);
    await reaches(agent, taken, "settled");
    expect((await agent.status()).day).toMatchObject({ spentUsd: 0.01, heldUsd: 0.01 });
    await expire();
    await reaches(agent, untaken, "lapsed");
    expect([await books(), await paid()]).toEqual([{ spentUsd: 0.01, problems: [], audit: 0 }, usdc(0.01)]);

    await deposit(5);
    expect((await owner.cli(["status"])).stdout).toContain("5.99");
  });
});
