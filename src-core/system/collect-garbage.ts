import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { COLLECT_GARBAGE, SECOND } from "./limits.ts";

/** `allocated` counts garbage, and also shows what is put into pages that were freed earlier, which `resident` does not. */
function sizes(): { resident: number; allocated: number } {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return { resident: process.memoryUsage.rss(), allocated: used_heap_size + external_memory };
}

/** False in a process that only embeds the core, whose garbage is its own affair. */
let isOwnProcess = false;
let collect: NodeJS.GCFunction | undefined;
let passedBytes = 0;
let least = { resident: 0, allocated: 0 };
let shrunkAt = -Infinity;

function startCollecting(): NodeJS.GCFunction {
  setFlagsFromString("--expose-gc");
  // Otherwise a collection returns before it has freed its buffers, and the next long message is added to them.
  setFlagsFromString("--no-concurrent-array-buffer-sweeping");
  return runInNewContext("gc");
}

/**
 * For each piece of a body that passes through. Pieces take so little of the young heap that it never fills, so V8 would
 * free them by collecting the whole heap, many times a second. That costs as much as all the rest of a download.
 */
export function notePassed(bytes: number): void {
  passedBytes += bytes;
  if (!isOwnProcess || passedBytes < COLLECT_GARBAGE.passedBytes) return;
  passedBytes = 0;
  collect ??= startCollecting();
  collect({ type: "minor" });
}

/**
 * A timer calls this. So does each step that copies a remote MCP server's answer whole, since those follow each other
 * with no timer in between, and each leaves the copy before it as garbage.
 */
export function collectIfGrown(): void {
  if (!isOwnProcess) return;
  const { aboveBytes, tightBytes, growthBytes, shrinkEveryMs } = COLLECT_GARBAGE;
  const { resident, allocated } = sizes();
  least = { resident: Math.min(least.resident, resident), allocated: Math.min(least.allocated, allocated) };
  const isTight = resident > tightBytes;
  const growth = isTight ? allocated - least.allocated : resident - least.resident;
  if (resident <= aboveBytes || growth <= growthBytes) return;
  collect ??= startCollecting();
  // An ordinary collection keeps the pages that it empties, and a long message cannot use those. Giving them back is slow.
  if (isTight && performance.now() - shrunkAt > shrinkEveryMs) {
    collect({ type: "major", flavor: "last-resort" });
    shrunkAt = performance.now();
  } else collect();
  least = sizes();
}

/**
 * The budget bounds what a core holds. But on a machine with memory to spare V8 lets several times as much garbage pile
 * up, so a core that has grown collects it. This is for a process that is Purser's own, and not one that embeds it.
 */
export function collectGarbageWhenLarge(): void {
  const { aboveBytes, tightBytes, youngBytes, checkMs } = COLLECT_GARBAGE;
  isOwnProcess = true;
  let mayGrow = true;
  const check = (): void => {
    const resident = process.memoryUsage.rss();
    collectIfGrown();
    // A core that a client starts has a flag for the young heap's size. In `purser serve` it is too late for that one.
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")?.space_size ?? 0;
    if (mayGrow !== (young < youngBytes && resident <= tightBytes)) {
      mayGrow = !mayGrow;
      setFlagsFromString(`--semi-space-growth-factor=${mayGrow ? 2 : 1}`);
    }
    setTimeout(check, resident > aboveBytes / 3 ? checkMs : SECOND).unref();
  };
  check();
}
