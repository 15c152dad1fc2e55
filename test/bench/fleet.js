import pg from "pg";
import { startChain } from "../rig/chain.js";
import { formFleet, query, startPostgres } from "../rig/postgres.js";
import {
  interleave,
  pay,
  rate,
  report,
  reportMachine,
  reportRatio,
  richOwner,
  startIdleMerchant,
  timed,
  WIDE_CAPS,
} from "./measure.js";

/** What a shared budget costs. docs/reference/fleet.md gives the method. */

const MILLION_ROWS = `
  INSERT INTO purser.reservations (member, id, state, test, day, host, pay_to, amount, counted, moved_at)
  SELECT 'm' || n % 8, gen_random_uuid(), 'settled', true, at::date, 'host' || n % 50, 'payee' || n % 50, 1000, 1000, at
  FROM generate_series(1, 1000000) AS n, LATERAL (SELECT now() - interval '1 day' - n * interval '30 s' AS at) AS moment;
  ANALYZE purser.reservations`;

const [chain, merchant, postgres] = await Promise.all([
  startChain(),
  startIdleMerchant(),
  startPostgres({ fsync: "on" }),
]);
const owners = [];
for (let count = 0; count < 10; count++) owners.push(await richOwner(chain));
reportMachine();
try {
  const [lone, veteran, ...members] = owners;
  const [url, largeUrl] = [await postgres.newDatabase(), await postgres.newDatabase()];
  const memberUrls = await formFleet(url, members, WIDE_CAPS);
  await formFleet(largeUrl, [veteran], WIDE_CAPS);
  await query(largeUrl, MILLION_ROWS);
  const [loneAgent, veteranAgent, ...agents] = await Promise.all(
    [lone, veteran, ...members].map((owner) => owner.agent()),
  );

  const buy = (agent) => () => timed(() => pay(agent, merchant));
  const ms = await interleave({ lone: buy(loneAgent), member: buy(agents[0]), veteran: buy(veteranAgent) }, 700, 300);
  reportRatio("Paid call, p50: a member / a lone core", ms.member, ms.lone, "ms", { atMost: 2 });
  reportRatio("Paid call, p50: 1,000,000 fleet rows / none", ms.veteran, ms.member, "ms", { atMost: 1.2 });

  await Promise.all(agents.map((agent) => rate(() => pay(agent, merchant), 200, 4)));
  for (const count of [1, 2, 4, 8]) {
    const active = agents.slice(0, count);
    let turn = 0;
    const inTurn = await interleave({ lone: buy(loneAgent), member: () => buy(active[turn++ % count])() }, 400);
    reportRatio(`${count} in turn: paid call, p50 / a lone core`, inTurn.member, inTurn.lone, "ms", { atMost: 2 });
    const tookMs = await timed(() =>
      Promise.all(active.map((agent) => rate(() => pay(agent, merchant), 1600 / count, 4))),
    );
    report(`${count} at once, 4 calls each`, 1_600_000 / tookMs, "payments a second");
  }

  // With the cores out of the way, what is left is the one row lock and its commit.
  await Promise.all(owners.map((owner) => owner.close()));
  const RESERVE = `SELECT purser.reserve(jsonb_build_object('id', gen_random_uuid(), 'price', '1000', 'test', true,
    'host', 'example.com', 'payTo', 'payee', 'lifetime', 60), 1, false) ->> 'verdict' AS verdict`;
  const pools = memberUrls.map((connectionString) => new pg.Pool({ connectionString, max: 2 }));
  const reserve = (pool) => async () => {
    const { rows } = await pool.query({ name: "reserve", text: RESERVE });
    if (rows[0].verdict !== "held") throw new Error(rows[0].verdict);
  };
  const tookMs = await timed(() => Promise.all(pools.map((pool) => rate(reserve(pool), 1000, 2))));
  report("The database alone, 8 members reserving", 8_000_000 / tookMs, "reservations a second");
  await Promise.all(pools.map((pool) => pool.end()));
} finally {
  await Promise.all(owners.map((owner) => owner.close()));
  await Promise.all([chain, merchant, postgres].map((part) => part.stop()));
}
