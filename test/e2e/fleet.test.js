import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { beforeEach, describe } from "vitest";
import { configOf, Database } from "../../src-core/fleet/database.ts";
import { FLEET_CONNECTIONS, FLEET_TIMEOUT_MS } from "../../src-core/system/limits.ts";
import { certificateFor } from "../rig/certificate.js";
import { isMet, needs } from "../rig/needs.js";
import {
  atPort,
  formFleet,
  neonRule,
  query,
  startPgBouncer,
  startPostgres,
  startWire,
  supabaseRule,
} from "../rig/postgres.js";
import { buildRelease } from "../rig/release.js";
import { finished, reaches, test, until } from "./fixtures.js";

beforeEach(() => needs("postgres"));

const verdict = ({ denyCode, outcome }) => denyCode ?? outcome;
const PAID = "paid_delivered";
const ROOMY = { caps: { dailyUsd: 50, perHostDailyUsd: 50 } };

async function fleetOf({ postgres, newOwner, newMerchant, adminUrl: given }, size, policy, viaPort) {
  const owners = await Promise.all(Array.from({ length: size }, () => newOwner({ policy: ROOMY })));
  const [adminUrl, merchant] = [given ?? (await postgres.newDatabase()), await newMerchant()];
  const urls = await formFleet(adminUrl, owners, policy, viaPort);
  const agents = await Promise.all(owners.map((owner) => owner.agent()));
  let count = 0;
  return {
    owners,
    agents,
    urls,
    adminUrl,
    merchant,
    buy: async (member, input) => {
      const url = `${merchant.url}/${count++}`;
      return verdict(await finished(() => agents[member].fetch(url, input)));
    },
    admin: (command, ...args) => owners[0].cli(["fleet", command, adminUrl, ...args]),
    counted: async () =>
      Number((await query(adminUrl, "SELECT coalesce(sum(counted), 0) AS sum FROM purser.reservations")).rows[0].sum),
  };
}

test("eight cores racing for a cap of 100 payments sign exactly 100", async ({
  postgres,
  newOwner,
  newMerchant,
  expect,
}) => {
  const { buy, merchant, admin, agents } = await fleetOf({ postgres, newOwner, newMerchant }, 8, {
    caps: { dailyUsd: 1, perHostDailyUsd: 9 },
  });
  const verdicts = await Promise.all(Array.from({ length: 240 }, (_, n) => buy(n % 8)));
  expect([merchant.nonces().length, verdicts.toSorted()]).toEqual([
    100,
    [...Array(140).fill("budget_exhausted:day"), ...Array(100).fill(PAID)],
  ]);
  const status = await until(async () => {
    const now = (await admin("status", "--json")).json();
    return now.byHost[0].heldUsd === 0 && now;
  });
  expect([status.byHost, status.byMember.reduce((sum, { payments }) => sum + payments, 0)]).toMatchObject([
    [{ key: "127.0.0.1", spentUsd: 1 }],
    100,
  ]);
  expect((await agents[7].status()).fleet).toEqual({
    member: "m7",
    reachable: true,
    paused: false,
    daySpentUsd: 1,
    dayRemainingUsd: 0,
  });
});

test("and never more while the database crashes, commits go unanswered and members are killed", async ({
  newOwner,
  newMerchant,
  expect,
}) => {
  const postgres = await startPostgres();
  const wire = await startWire(postgres.port);
  try {
    const { buy, merchant, owners, counted } = await fleetOf(
      { postgres, newOwner, newMerchant },
      8,
      { caps: { totalUsd: 1, dailyUsd: 9, perHostDailyUsd: 9 }, maxAuthorizationSeconds: 10 },
      wire.port,
    );
    let reservations = 0;
    wire.cut = () => ++reservations % 15 === 0 && reservations < 100;
    let chaosIsOver = false;
    const racing = owners.map(async (_, member) => {
      while (!chaosIsOver) await Promise.all([buy(member), sleep(150)]);
    });
    for (const [signed, trouble] of [
      [10, () => owners[1].killCore()],
      [25, () => postgres.crash().then(postgres.start)],
      [45, () => owners[2].killCore()],
      [60, () => postgres.crash().then(postgres.start)],
      [75, () => owners[3].killCore()],
    ]) {
      await until(() => merchant.nonces().length >= signed);
      await trouble();
    }
    chaosIsOver = true;
    await Promise.all(racing);
    expect([merchant.nonces().length <= 100, wire.cuts > 0]).toEqual([true, true]);

    // What was reserved and never spent comes back, so the whole cap is used in the end, and no more.
    let member = 0;
    const moved = async () =>
      (await Promise.all(owners.map((owner) => owner.paid()))).reduce((sum, paid) => sum + paid);
    await until(
      async () => (await buy(member++ % 8)) === "budget_exhausted:total" && (await moved()) === 1_000_000n,
      90_000,
    );
    expect([merchant.nonces().length <= 103, await counted(), await moved()]).toEqual([true, 1_000_000, 1_000_000n]);
  } finally {
    wire.stop();
    await postgres.stop();
  }
});

describe.concurrent("a member's patience with its database", () => {
  const burst = (database, size) => Promise.allSettled(Array.from({ length: size }, () => database.call("state")));

  test("is not used up by its own queue, nor while it is too busy to read the answer", async ({ postgres, expect }) => {
    const url = await postgres.newDatabase();
    await query(
      url,
      "CREATE SCHEMA purser; CREATE FUNCTION purser.state() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM pg_sleep(0.1)'",
    );
    const [database, size] = [new Database(url), FLEET_CONNECTIONS * (FLEET_TIMEOUT_MS / 100 + 2)];
    const answers = burst(database, size);
    await sleep(1);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FLEET_TIMEOUT_MS + 100);
    expect((await answers).map(({ value, reason }) => value ?? reason.message)).toEqual(Array(size).fill(1));
    await database.end();
  });

  test("ends for every call that waits, once one has had no answer", async ({ postgres, expect }) => {
    let asked = 0;
    const swallow = (chunk) => (chunk.includes("purser.state") && ++asked ? Buffer.alloc(0) : chunk);
    const wire = await startWire(postgres.port, swallow);
    const database = new Database(atPort(await postgres.newDatabase(), wire.port));
    const answers = await burst(database, 40);
    expect(answers.map(({ reason }) => reason.message)).toEqual(Array(40).fill("no answer in 3 s"));
    expect(asked).toBeLessThanOrEqual(FLEET_CONNECTIONS);
    await database.end();
    wire.stop();
  });
});

describe.concurrent("a fleet behind a pooler", () => {
  test("keeps its cap through PgBouncer in transaction mode, and every admin command works there", async ({
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const pooler = await startPgBouncer(await postgres.newDatabase());
    try {
      const adminUrl = pooler.through("postgres://admin:admin-secret@127.0.0.1");
      const { buy, admin, merchant, counted, urls } = await fleetOf({ adminUrl, newOwner, newMerchant }, 2, {
        caps: { dailyUsd: 0.2 },
      });
      const verdicts = await Promise.all(Array.from({ length: 30 }, (_, n) => buy(n % 2)));
      expect([verdicts.toSorted(), merchant.nonces().length, await counted()]).toEqual([
        [...Array(10).fill("budget_exhausted:day"), ...Array(20).fill(PAID)],
        20,
        200_000,
      ]);
      // The pooler hands these connections to others, so nothing may be left on them.
      const left = "SELECT current_setting('statement_timeout') AS timeout, count(*) FROM pg_prepared_statements";
      expect((await query(urls[0], left)).rows).toEqual([{ timeout: "0", count: "0" }]);
      for (const command of [["status"], ["policy"], ["upgrade"], ["release"], ["remove", "m1"], ["pause"]])
        expect(await admin(...command)).toMatchObject({ code: 0, stderr: "" });
      expect([await buy(0), await buy(1)]).toEqual(["paused", "fleet_unavailable"]);
    } finally {
      await pooler.stop();
    }
  });

  test.for([
    ["Neon", neonRule, "admin"],
    ["Supabase", supabaseRule, "admin.project"],
  ])("works under %s's rules", async ([service, rule, username], { newOwner, newMerchant, expect }) => {
    const postgres = await startPostgres();
    const wire = await startWire(postgres.port, rule);
    try {
      if (service === "Neon") await query(postgres.rootUrl, "CREATE ROLE neon_superuser");
      const adminUrl = Object.assign(new URL(await postgres.newDatabase()), { port: wire.port, username }).href;
      const { buy, admin } = await fleetOf({ adminUrl, newOwner, newMerchant }, 1, ROOMY);
      expect([await buy(0), (await admin("remove", "m0")).code, await buy(0)]).toEqual([PAID, 0, "fleet_unavailable"]);
    } finally {
      wire.stop();
      await postgres.stop();
    }
  });

  test("a member's password reaches no other server unhashed", async ({ postgres, newOwner, expect }) => {
    const sent = [];
    const [owner, wire] = [await newOwner(), await startWire(postgres.port, (chunk) => sent.push(chunk) && chunk)];
    owner.onClose(wire.stop);
    const [url] = await formFleet(atPort(await postgres.newDatabase(), wire.port), [owner], {});
    expect(String(Buffer.concat(sent))).not.toContain(new URL(url).password);
  });

  test("a fleet's policy cannot hold the secrets of notices", async ({ postgres, newOwner, expect }) => {
    const policy = { notify: { url: "http://127.0.0.1:1/topic" } };
    const forming = formFleet(await postgres.newDatabase(), [await newOwner()], policy);
    await expect(forming).rejects.toThrow('cannot have "notify"');
  });

  test("a member that gives up on the budget's lock leaves no query waiting for it", async ({
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { buy, adminUrl, urls } = await fleetOf({ postgres, newOwner, newMerchant }, 1, ROOMY);
    const holder = new pg.Client(adminUrl);
    await holder.connect();
    await holder.query("BEGIN; SELECT FROM purser.fleet FOR UPDATE");
    expect(await buy(0)).toBe("fleet_unavailable");
    const waiting = "SELECT FROM pg_stat_activity WHERE usename = $1 AND state = 'active' AND query ~ 'purser.reserve'";
    await until(async () => !(await query(adminUrl, waiting, [new URL(urls[0]).username])).rowCount);
    await holder.end();
    await until(async () => (await buy(0)) === PAID);
  });
});

describe.concurrent("a fleet", () => {
  test("takes a new policy with the admin's URL on stdin", async ({ postgres, newOwner, newMerchant, expect }) => {
    const { owners, adminUrl, admin } = await fleetOf({ postgres, newOwner, newMerchant }, 1, ROOMY);
    writeFileSync(join(owners[0].home, "new.json"), owners[0].policyText({ deny: ["barred.example"] }));
    const changed = await owners[0].cli(["fleet", "policy", "-", "--policy", "new.json"], { input: adminUrl });
    expect(changed).toMatchObject({ code: 0, stderr: "" });
    expect((await admin("policy")).stdout).toContain("barred.example");
  });

  test("a payment passes the local policy and the fleet's, which can change or pause", async ({
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { buy, owners, agents, admin, merchant } = await fleetOf({ postgres, newOwner, newMerchant }, 2, {
      deny: ["localhost"],
      caps: { perPayeeWindows: [{ usd: 0.02, span: "2h" }] },
    });
    expect([await buy(0), await buy(1), await buy(0), verdict(await agents[1].fetch("http://localhost:1/"))]).toEqual([
      PAID,
      PAID,
      "budget_exhausted:payee",
      "host_denied",
    ]);
    expect((await agents[1].quote(merchant.url)).decision).toMatchObject({
      decision: "would_deny",
      rule: "fleet.caps.perPayeeWindows",
    });
    const change = (policy) => {
      writeFileSync(join(owners[0].home, "new.json"), owners[0].policyText(policy));
      return admin("policy", "--policy", "new.json");
    };
    await change({ caps: { perCallUsd: 0.005 } });
    expect(await buy(1)).toBe("per_call_cap_exceeded");
    await change(ROOMY);
    owners[1].edit({ caps: { dailyUsd: 0.01 } });
    await agents[0].status();
    await agents[1].status();
    expect([await buy(0), await buy(1)]).toEqual([PAID, "budget_exhausted:day"]);

    merchant.onPaid = ({ response }) => response.writeHead(500).end();
    await agents[0].fetch(merchant.url);
    await admin("pause");
    expect([await buy(0), verdict(await agents[0].fetch(merchant.url))]).toEqual(["paused", "paused"]);
    await admin("resume");
    expect(await buy(0)).toBe("unknown_settlement");
  });

  test("an intentId is paid once across the fleet, and is free again if its payment lapses", async ({
    rig,
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { owners, agents, merchant } = await fleetOf({ postgres, newOwner, newMerchant }, 2, ROOMY);
    const buy = (agent, intentId) => agent.fetch(`${merchant.url}/${intentId}`, { intentId });
    expect((await Promise.all(agents.map((agent) => buy(agent, "a")))).map(verdict).sort()).toEqual([
      "duplicate_intent",
      PAID,
    ]);
    merchant.onPaid = ({ response }) => response.writeHead(500).end();
    const failed = await buy(agents[0], "b");
    expect([verdict(await buy(agents[1], "b")), merchant.nonces().length]).toEqual(["duplicate_intent", 2]);
    await rig.chain.cancel(owners[0].account, merchant.nonces()[1]);
    await reaches(agents[0], failed, "lapsed");
    await agents[0].status();
    expect(verdict(await buy(agents[1], "b"))).toBe("unknown_settlement");
  });

  test("an intentId that another member has paid for cannot take a payment over", async ({
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { agents, merchant, buy } = await fleetOf({ postgres, newOwner, newMerchant }, 2, ROOMY);
    expect(await buy(1, { intentId: "elsewhere" })).toBe(PAID);
    merchant.onPaid = ({ response }) => response.writeHead(500).end();
    const order = async (member, intentId) => verdict(await agents[member].fetch(merchant.url, { intentId }));
    expect([await order(0, "order"), await order(0, "elsewhere"), await order(1, "order")]).toEqual([
      "unknown_settlement",
      "duplicate_intent",
      "duplicate_intent",
    ]);
    expect(merchant.payments).toHaveLength(2);
  });

  test.for(["this version", "0.1.0"])(
    "an intentId that another has taken its payment from has bought nothing, in a fleet that %s set up",
    async (version, { postgres, newOwner, newMerchant, expect }) => {
      const owners = [await newOwner(), await newOwner()];
      const [adminUrl, merchant] = [await postgres.newDatabase(), await newMerchant()];
      const release = version === "0.1.0" && (await buildRelease());
      const asReleased = (owner) => ({
        ...owner,
        cli: async (...command) => ({ code: 0, ...(await release.cli(owner, ...command)) }),
      });
      await formFleet(adminUrl, release ? owners.map(asReleased) : owners, {});
      if (isMet("debian")) {
        const pooler = await startPgBouncer(adminUrl);
        owners[0].onClose(pooler.stop);
        await owners[0].cli(["stop"]);
        const urlFile = owners[0].file("private/fleet.url");
        writeFileSync(urlFile, pooler.through(readFileSync(urlFile, "utf8")));
      }
      const [first, second] = [await owners[0].agent(), await owners[1].agent()];
      expect(verdict(await first.fetch(`${merchant.url}/before`, { intentId: "before" }))).toBe(PAID);
      if (release) release.remove();
      expect((await owners[0].cli(["fleet", "upgrade", adminUrl])).code).toBe(0);

      const { onPaid } = merchant;
      merchant.onPaid = ({ response }) => response.writeHead(500).end();
      await first.fetch(merchant.url, { intentId: "old" });
      merchant.onPaid = onPaid;
      expect([verdict(await first.fetch(merchant.url, { intentId: "new" })), merchant.nonces().length]).toEqual([
        PAID,
        2,
      ]);
      const elsewhere = async (intentId) => verdict(await second.fetch(`${merchant.url}/${intentId}`, { intentId }));
      expect([await elsewhere("before"), await elsewhere("new"), await elsewhere("old")]).toEqual([
        "duplicate_intent",
        "duplicate_intent",
        PAID,
      ]);
    },
  );

  test.for([
    ["the first", 0],
    ["the repeat", 1],
  ])(
    "an intentId stays paid if only %s of an approved pair of payments settles",
    async ([, settling], { rig, postgres, newOwner, newMerchant, newRpc, expect }) => {
      let down = true;
      const rpc = await newRpc(() => (down ? { status: 503 } : undefined));
      const policy = { networks: { [rig.chain.network]: { rpcUrl: rpc.url } }, approval: { mode: "queue" } };
      const owners = [await newOwner({ policy }), await newOwner()];
      const adminUrl = await postgres.newDatabase();
      await formFleet(adminUrl, owners, {});
      const merchant = await newMerchant({
        // The first has to expire, and before that to have time to settle if it is the one that does.
        lifetime: settling === 0 ? 15 : 6,
        onPaid: async ({ settle, response }) => {
          if (merchant.nonces().length === settling + 1) await settle();
          response.writeHead(500).end();
        },
      });
      const [agent, other, tray] = [await owners[0].agent(), await owners[1].agent(), await owners[0].tray()];
      const first = await agent.fetch(merchant.url, { intentId: "order" });
      merchant.lifetime = 300;
      const repeat = () => agent.fetch(merchant.url, { intentId: "order" });
      await until(() => Date.now() > merchant.payments[0].payload.authorization.validBefore * 1000);
      await until(async () => (await repeat()).outcome === "approval_queued");
      await tray.approve();
      const pair = [first, await repeat()];
      if (settling === 0) await rig.chain.cancel(owners[0].account, merchant.nonces()[1]);
      down = false;
      await reaches(agent, pair[settling], "settled");
      await reaches(agent, pair[1 - settling], "lapsed");
      await until(
        async () => !(await query(adminUrl, "SELECT FROM purser.reservations WHERE state = 'held'")).rowCount,
      );
      expect(verdict(await other.fetch(merchant.url, { intentId: "order" }))).toBe("duplicate_intent");
      expect(merchant.nonces()).toHaveLength(2);
    },
  );

  test("a member's role cannot raise a cap or touch another member's rows", async ({
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { agents, urls, merchant, counted, admin, buy } = await fleetOf({ postgres, newOwner, newMerchant }, 2, {
      caps: { dailyUsd: 0.02 },
    });
    const { payment } = await agents[0].fetch(merchant.url);
    const forbidden = [
      "SELECT * FROM purser.reservations",
      "UPDATE purser.fleet SET limits = '{}'",
      "DELETE FROM purser.totals",
      "CREATE TABLE purser.mine ()",
      `SELECT purser.set_state('m0', '${payment.paymentId}', 'released', 0, '')`,
      "SET ROLE admin",
    ];
    for (const sql of forbidden) await expect(query(urls[1], sql)).rejects.toThrow("permission denied");
    await query(urls[1], "SELECT purser.report($1)", [JSON.stringify([{ id: payment.paymentId, state: "released" }])]);
    for (const price of ["20000", "-10000"]) {
      const { rows } = await query(urls[1], "SELECT purser.reserve($1, 1, false) AS answer", [
        { id: crypto.randomUUID(), price, test: true, host: "h", lifetime: 1 },
      ]);
      expect(rows[0].answer.verdict).toBe("over");
    }
    expect(await counted()).toBe(10_000);
    await admin("remove", "m1");
    expect([await buy(1), await buy(0)]).toEqual(["fleet_unavailable", PAID]);
  });

  test("a reservation whose answer was lost is released, and the member recovers by itself", async ({
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const wire = await startWire(postgres.port);
    const { buy, counted, merchant, owners, urls, agents } = await fleetOf(
      { postgres, newOwner, newMerchant },
      1,
      ROOMY,
      wire.port,
    );
    owners[0].onClose(wire.stop);
    wire.cut = () => true;
    expect([await buy(0), wire.cuts, merchant.payments]).toEqual(["fleet_unavailable", 1, []]);
    wire.cut = () => false;
    await until(async () => (await buy(0)) === PAID);
    // The release goes with the member's next report, which the new payment may have overtaken.
    await until(async () => (await counted()) === 10_000);
    const kept =
      JSON.stringify([await agents[0].receipts(), await agents[0].status()]) +
      readFileSync(owners[0].file("private/core.log"));
    expect(kept).not.toContain(new URL(urls[0]).password);
  });

  test("the admin releases a dead member's holds only on the chain's evidence", async ({
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { buy, counted, merchant, owners, agents, admin } = await fleetOf(
      { postgres, newOwner, newMerchant },
      1,
      ROOMY,
    );
    merchant.onPaid = ({ response }) => response.writeHead(500).end();
    for (const lifetime of [300, 8]) {
      merchant.lifetime = lifetime;
      await buy(0);
    }
    // The third is taken while it is fresh, from a member that never learns of it.
    const taken = Promise.withResolvers();
    merchant.lifetime = 12;
    merchant.onPaid = ({ settle }) => {
      process.kill(owners[0].corePids().at(-1), "SIGSTOP");
      taken.resolve(settle());
    };
    buy(0).catch(() => {});
    await taken.promise;
    await agents[0].close();
    await owners[0].killCore();
    await until(
      async () =>
        (await admin("release", "--json")).code === 0 &&
        (await counted()) === 20_000 &&
        (await admin("status", "--json")).json().byMember[0].spentUsd === 0.01,
    );
    expect((await admin("status", "--json")).json().byMember).toMatchObject([{ spentUsd: 0.01, heldUsd: 0.01 }]);
  });

  test("leaving is the owner's to confirm, and deleting the URL is no way out", async ({
    postgres,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const {
      buy,
      owners: [owner],
    } = await fleetOf({ postgres, newOwner, newMerchant }, 1, { caps: { dailyUsd: 0 } });
    await owner.cli(["stop"]);
    writeFileSync(owner.file("private/fleet.url"), "");
    expect(await buy(0)).toBe("budget_exhausted:day");
    const tray = await owner.tray();
    expect([(await owner.cli(["fleet", "leave"])).code, await buy(0)]).toEqual([4, "budget_exhausted:day"]);
    await tray.call("confirm", (await tray.call("state")).requested);
    expect(await buy(0)).toBe(PAID);
  });

  test("TLS is verified, and cannot be turned off beyond loopback", async ({ newOwner, expect }) => {
    expect(configOf("postgres://u:p@db.example/fleet?sslmode=require&uselibpqcompat=true").ssl).toEqual({
      rejectUnauthorized: true,
    });
    expect(configOf("postgres://u:p@127.0.0.1/fleet?host=db.example")).toMatchObject({
      host: "db.example",
      ssl: { rejectUnauthorized: true },
    });
    for (const mode of ["disable", "no-verify"])
      expect(() => configOf(`postgres://u:p@db.example/fleet?sslmode=${mode}`)).toThrow(
        "only for a database on this machine",
      );
    const [tls, owner] = [await certificateFor(["127.0.0.1", "localhost"]), await newOwner({ key: null })];
    const secure = await startPostgres({ tls });
    owner.onClose(secure.stop);
    writeFileSync(join(owner.home, "ca.pem"), tls.cert);
    const init = async (more) =>
      owner.cli([
        "fleet",
        "init",
        `${await secure.newDatabase()}?sslmode=verify-full${more}`,
        "--policy",
        owner.file("config.json"),
      ]);
    expect([(await init("")).stderr, (await init("&sslrootcert=ca.pem")).code]).toEqual([
      expect.stringContaining("self-signed"),
      0,
    ]);
  });
});
