import { generateKeyPairSync, hash } from "node:crypto";
import { text } from "node:stream/consumers";
import { recoverTypedDataAddress } from "viem";
import { describe } from "vitest";
import { startCdp } from "../rig/cdp.js";
import { needs } from "../rig/needs.js";
import { startSignInShop } from "../rig/sign-in-shop.js";
import { reaches, test, usdc } from "./fixtures.js";

describe.concurrent("a Coinbase CDP wallet", () => {
  test("signs through the official SDK, and a failed signature holds no budget", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const cdp = await startCdp(owner);
    // Any request beyond loopback, such as the SDK's telemetry, would be written down here and not made.
    const spy =
      'data:text/javascript,const f=fetch;globalThis.fetch=(u,...r)=>String(u.url??u).includes("//127.0.0.1")?f(u,...r):(console.error("OUTSIDE "+u),Promise.reject(new Error("no")))';
    const { child } = await owner.serve([], { node: ["--import", spy] });
    const said = text(child.stderr);
    const agent = await owner.agent();
    cdp.failing = true;
    expect(await agent.fetch(`${rig.shop.url}/tides`)).toMatchObject({
      denyCode: "signing_failed",
      charged: "no",
      payment: { state: "released" },
    });
    expect((await agent.status()).day.remainingUsd).toBe(2);
    cdp.failing = false;
    expect([(await agent.fetch(`${rig.shop.url}/tides`)).outcome, await owner.paid()]).toEqual([
      "paid_delivered",
      usdc(0.01),
    ]);
    await owner.cli(["stop"]);
    expect([cdp.paths.slice(0, 2), await said]).toEqual([
      ["GET /v2/evm/accounts/by-name/payfetch", "POST /v2/evm/accounts"],
      expect.not.stringContaining("OUTSIDE"),
    ]);
  });

  test("signs in through the official SDK", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner({ policy: { signIn: true } });
    await startCdp(owner);
    const shop = await startSignInShop(rig, owner);
    expect(await (await owner.agent()).fetch(`${shop.url}/account`)).toMatchObject({ outcome: "free", status: 200 });
    expect(shop.admitted).toEqual([owner.address]);
  });

  test("wrong credentials are refused by name", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    await startCdp(owner);
    const wrong = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
      type: "pkcs8",
      format: "pem",
    });
    expect((await owner.cli(["status"], { env: { PAYFETCH_CDP_API_KEY_SECRET: wrong } })).stderr).toContain(
      'The CDP wallet "payfetch" cannot be opened',
    );
  });
});

describe.concurrent("the guards", () => {
  async function guarded({ newOwner, newMerchant }, guards, more) {
    const service = await newMerchant({ usd: "0.002", reply: { verdict: "reliable", score: 90 } });
    const answer = ({ deliver }) => deliver(undefined, JSON.stringify(service.reply));
    Object.assign(service, { onUnpaid: answer, onPaid: answer });
    const owner = await newOwner({ policy: { guards: { baseUrl: service.url, ...guards }, ...more } });
    return { service, owner, agent: await owner.agent() };
  }

  test("are off unless the accepted policy turns them on", async ({ rig, newOwner, newMerchant, expect }) => {
    const { service, owner, agent } = await guarded({ newOwner, newMerchant });
    await agent.status();
    owner.edit({ guards: { baseUrl: service.url, trust: { enabled: true } } });
    expect([(await agent.fetch(`${rig.shop.url}/tides`, { tokenAddress: "mint" })).outcome, service.requests]).toEqual([
      "paid_delivered",
      [],
    ]);
  });

  test("trust blocks by verdict, score or silence when it enforces, and never sees the query", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { service, agent } = await guarded(
      { newOwner, newMerchant },
      { trust: { enabled: true, mode: "enforce", minScore: 50, blockUnrated: true } },
    );
    const replies = [
      [{ data: { verdict: "reliable", score: 50 } }, undefined],
      [{ verdict: "unreliable", score: 99 }, "danger"],
      [{ verdict: "mixed", score: 49 }, "danger"],
      [{ verdict: "unrated", score: null }, "danger"],
      [{ verdict: "reliable" }, "unavailable"],
    ];
    for (const [reply, guardBlockReason] of replies) {
      service.reply = reply;
      const result = await agent.fetch(`${rig.shop.url}/item?secret=1`);
      expect([result.outcome, result.guardBlockReason]).toEqual([
        guardBlockReason ? "guard_blocked" : "paid_delivered",
        guardBlockReason,
      ]);
    }
    expect(new Set(service.requests.map(({ url }) => url))).toEqual(
      new Set([`/v1/trust/score?url=${encodeURIComponent(`${rig.shop.url}/item`)}`]),
    );
  });

  test("advice goes into the result and the approval", async ({ rig, newOwner, newMerchant, expect }) => {
    const { service, owner, agent } = await guarded(
      { newOwner, newMerchant },
      { trust: { enabled: true } },
      { approval: { mode: "queue" } },
    );
    service.reply = { verdict: "unreliable", score: 3 };
    expect(await agent.fetch(`${rig.shop.url}/tides`)).toMatchObject({
      outcome: "paid_delivered",
      warnings: ["guard trust: warn"],
    });
    await agent.fetch(`${rig.shop.url}/forecast`);
    expect(await (await owner.tray()).waiting()).toMatchObject({
      guards: [{ id: "trust", verdict: "warn" }],
      warnings: ["The trust guard warns: rated unreliable, score 3."],
    });
  });

  test("safety screens a token only when one is named", async ({ rig, newOwner, newMerchant, expect }) => {
    const { service, agent } = await guarded({ newOwner, newMerchant }, { safety: { enabled: true, depth: "deep" } });
    expect([(await agent.fetch(`${rig.shop.url}/tides`)).outcome, service.requests]).toEqual(["paid_delivered", []]);
    const replies = [
      [{ verdict: "safe" }, undefined],
      [{ verdict: "danger" }, "danger"],
      [{ verdict: "safe", deployer: { verdict: "serial_rugger" } }, "danger"],
      [{ verdict: "unknown", degraded: true }, "degraded"],
    ];
    for (const [reply, reason] of replies) {
      service.reply = reply;
      expect((await agent.fetch(`${rig.shop.url}/tides`, { tokenAddress: "a&b" })).guardBlockReason).toBe(reason);
    }
    expect(service.requests[0].url).toBe("/v1/safety/screen/deep?mint=a%26b&chain=solana");
  });

  test("a guard's own fee is paid inside its budget, and never for a quote", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { service, agent } = await guarded(
      { newOwner, newMerchant },
      { trust: { enabled: true, mode: "enforce", dailyBudgetUsd: 0.003 } },
    );
    service.onUnpaid = ({ ask }) => ask();
    await agent.quote(`${rig.shop.url}/tides`);
    expect(service.payments).toEqual([]);
    expect([
      (await agent.fetch(`${rig.shop.url}/tides`)).outcome,
      (await agent.fetch(`${rig.shop.url}/tides`)).guardBlockReason,
    ]).toEqual(["paid_delivered", "unavailable"]);
    expect([service.payments.length, (await agent.status()).day.remainingUsd]).toEqual([1, 1.988]);
  });

  test("a guard's fee is part of a run's budget, and a budget too small for it does not get round the guard", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    needs("unix");
    const trust = { enabled: true, mode: "enforce", onUnavailable: "proceed", dailyBudgetUsd: 1 };
    const { service, owner } = await guarded({ newOwner, newMerchant }, { trust });
    service.onUnpaid = ({ ask }) => ask();
    service.offers = () => [service.offer({ amount: "20000" })];
    const run = (...flags) => owner.cli(["run", ...flags, "--", "curl", "-sS", `${rig.shop.url}/tides`]);

    const starved = await run("--budget", "0.015");
    expect(starved.stdout).toContain("budget_exhausted:run");
    expect([service.payments, await owner.paid()]).toEqual([[], 0n]);

    const { stderr } = await run("--budget", "0.03", "--max-usd", "0.01", "--host", new URL(rig.shop.url).host);
    expect(stderr).toContain("$0.03 of test money in 2 payments");
    expect(service.payments).toHaveLength(1);
  });

  test("purser report shows the signed report, and sends it only on a yes", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { service, owner, agent } = await guarded({ newOwner, newMerchant });
    const { receiptId, payment, quote } = await reaches(
      agent,
      await agent.fetch(`${rig.shop.url}/tides?secret=1`),
      "settled",
    );
    expect([(await owner.cli(["report", receiptId], { input: "n\n" })).stdout, service.requests]).toEqual([
      expect.stringContaining("p3f.outcome-report.v1"),
      [],
    ]);
    await owner.cli(["report", receiptId], { input: "y\n" });
    const { sig, checks, endpoint, anchor, ...report } = JSON.parse(service.requests[0].body);
    const termsHash = hash(
      "sha256",
      JSON.stringify(["exact", "base-sepolia", quote.asset, "10000", quote.payTo, 300, "application/json", null]),
    ).slice(0, 16);
    expect([service.requests[0].url, endpoint.url, anchor.txRef, report]).toMatchObject([
      "/v1/outcomes/report",
      `${rig.shop.url}/tides`,
      payment.txRef,
      { amountBand: "0.01_0.10", termsHash },
    ]);

    const members =
      "schema endpointMethod endpointUrl outcome settlementConfirmed:bool httpStatusClass contentTypeOk nonEmpty:bool termsHash payTo amountBand utcDay test:bool clientVersion payer:address anchorKind anchorNetwork anchorTxRef";
    const OutcomeReport = members
      .split(" ")
      .map((member) => ({ name: member.split(":")[0], type: member.split(":")[1] ?? "string" }));
    const message = {
      ...report,
      ...checks,
      contentTypeOk: "true",
      endpointMethod: "GET",
      endpointUrl: endpoint.url,
      anchorKind: "tx",
      anchorNetwork: "base-sepolia",
      anchorTxRef: anchor.txRef,
    };
    expect(
      await recoverTypedDataAddress({
        domain: { name: "Forum Labs Outcome Report", version: "1" },
        types: { OutcomeReport },
        primaryType: "OutcomeReport",
        message,
        signature: sig,
      }),
    ).toBe(owner.address);
  });
});
