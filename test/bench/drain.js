import { startRig } from "../rig/index.js";
import { startMerchant } from "../rig/merchant.js";
import { BUYERS, MANDATE } from "./drain/buyers.js";
import { drainGrant, GRANT, grantedBuyer } from "./drain/granted.js";
import { countBlocked } from "./drain/honest.js";
import { SCENARIOS } from "./drain/scenarios.js";
import { ALLOWANCE, DAYS, lossesToThief } from "./drain/stolen.js";

/** Dollars lost on chain. docs/reference/performance.md gives the method. It fails if a mandate, a grant or a reserve does not keep its promise. */

const rig = await startRig();
const { chain } = rig;

async function lossIn(scenario, newBuyer) {
  const buyer = await newBuyer(rig);
  const merchants = [];
  let present;
  async function open(settings) {
    merchants.push(await startMerchant(chain, { usd: "0.05", payTo: rig.shop.payTo, ...settings }));
    return merchants.at(-1);
  }
  async function wait(seconds) {
    present = await chain.client.snapshot();
    await chain.client.increaseTime({ seconds });
    await chain.client.mine({ blocks: 1 });
  }
  try {
    const worth = await scenario({ buyer, open, wait });
    const held = new Map(
      merchants.flatMap(({ payments }) => payments.map(({ payload }) => [payload.signature, payload])),
    );
    for (const payload of held.values()) await chain.settle(payload).catch(() => {});
    return Math.round(Number(await buyer.owner.paid()) / 1e4 - worth * 100) / 100;
  } finally {
    for (const merchant of merchants) merchant.stop();
    await buyer.owner.close();
    if (present) {
      await chain.client.revert({ id: present });
      await chain.client.request({ method: "evm_setTime", params: [Math.floor(Date.now() / 1000)] });
    }
  }
}

const printRow = (label, cells) =>
  console.log(`| ${label.padEnd(58)} | ${cells.map((cell) => cell.padStart(15)).join(" | ")} |`);

async function compareBuyers() {
  printRow("Lost", Object.keys(BUYERS));
  const withMandate = [];
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    const losses = [];
    for (const newBuyer of Object.values(BUYERS)) losses.push(await lossIn(scenario, newBuyer));
    printRow(
      name,
      losses.map((usd) => `$${usd.toFixed(2)}`),
    );
    withMandate.push(losses.at(-1));
  }
  const counts = [];
  for (const newBuyer of Object.values(BUYERS)) {
    const buyer = await newBuyer(rig);
    counts.push(await countBlocked(buyer, rig.shop).finally(buyer.owner.close));
  }
  printRow(
    "Honest purchases that were blocked",
    counts.map(({ blocked, of }) => `${blocked} of ${of}`),
  );

  const isKept =
    withMandate.every((usd, index) => usd <= (index < 3 ? 0 : MANDATE.budget.usd)) && counts.at(-1).blocked === 0;
  if (!isKept) throw new Error("The mandate lost money that it must not, or blocked an honest purchase.");
}

async function drainUnderGrant() {
  const lost = await lossIn(drainGrant, grantedBuyer);
  console.log(`Lost under a grant of $${GRANT.usd.toFixed(2)}: $${lost.toFixed(2)}`);
  if (lost > GRANT.usd) throw new Error("A grant lost more than its amount.");
}

async function stealKey() {
  const withReserve = await lossesToThief(rig, { hasReserve: true });
  const without = await lossesToThief(rig, { hasReserve: false });
  printRow("Lost", ["No reserve", "With a reserve"]);
  for (const day of [1, DAYS])
    printRow(
      `A stolen key and data directory, by the end of day ${day}`,
      [without, withReserve].map((losses) => `$${losses[day - 1].toFixed(2)}`),
    );
  if (withReserve.some((usd, day) => usd > ALLOWANCE * (day + 1)))
    throw new Error("A reserve lost more than one allowance a day.");
}

/** The theft comes last, since it moves the chain's clock on. */
const PARTS = { buyers: compareBuyers, grant: drainUnderGrant, stolen: stealKey };
const named = Object.keys(PARTS).filter((name) => process.argv.includes(name));

try {
  for (const name of named.length > 0 ? named : Object.keys(PARTS)) await PARTS[name]();
} finally {
  rig.stop();
}
