import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { createOwner } from "../rig/owner.js";

/** What the benchmarks share. */

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs every arm once in each round, starting with a different one each time, and gives each arm's median. */
export async function interleave(arms, rounds, warmUp = 0) {
  const names = Object.keys(arms);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      const sample = await arms[name]();
      if (round >= warmUp) samples[name].push(sample);
    }
  }
  return Object.fromEntries(names.map((name) => [name, median(samples[name])]));
}

/** Calls a second, with `width` calls under way at any time. */
export async function rate(call, count, width) {
  let left = count;
  const lane = async () => {
    while (left-- > 0) await call();
  };
  return (1000 * count) / (await timed(() => Promise.all(Array.from({ length: width }, lane))));
}

export const residentMiB = (pid) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024;

/** The most that a process has ever had resident. Linux only. */
export const peakMiB = (pid) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

const round = (value) => Number(value.toPrecision(value >= 1000 ? 4 : 3));

export function report(label, value, unit) {
  console.log(`${label.padEnd(66)}${round(value)} ${unit}`);
}

export function reportRate(label, value, unit, atLeast) {
  report(label, value, atLeast ? `${unit}  target ${atLeast}: ${value >= atLeast ? "met" : "MISSED"}` : unit);
}

/** `target` is `{ atMost }` or `{ atLeast }`. */
export function reportRatio(label, value, baseline, unit, { atMost, atLeast } = {}) {
  const ratio = value / baseline;
  const isMet = atMost ? ratio <= atMost : ratio >= atLeast;
  const verdict = (atMost ?? atLeast) ? `  target ${atMost ?? atLeast}: ${isMet ? "met" : "MISSED"}` : "";
  console.log(`${label.padEnd(66)}${round(value)} / ${round(baseline)} ${unit} = ${ratio.toFixed(2)}${verdict}`);
}

export function reportMachine() {
  const memory = Math.round(totalmem() / 2 ** 30);
  console.log(`${type()}, ${cpus().length} x ${cpus()[0].model}, ${memory} GiB, Node ${process.version}\n`);
}

export async function startIdleMerchant() {
  const child = fork(join(import.meta.dirname, "idle-merchant.js"));
  const [url] = await once(child, "message");
  return { url, stop: () => child.kill() };
}

/** Limits that no benchmark reaches. Everything else is at its default. */
export const WIDE_CAPS = { caps: { dailyUsd: 1e6, perHostDailyUsd: 1e6 } };

export const richOwner = (chain, policy) => createOwner(chain, { funds: 1e6, policy: { ...WIDE_CAPS, ...policy } });

let calls = 0;

/** Each call has its own URL, or concurrent ones would count as one purchase. */
export const nextUrl = (merchant) => `${merchant.url}/item?n=${calls++}`;

export async function pay(agent, merchant) {
  const result = await agent.fetch(nextUrl(merchant));
  if (result.outcome !== "paid_delivered") throw new Error(JSON.stringify(result));
}
