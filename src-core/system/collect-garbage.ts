import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { COLLECT_GARBAGE, SECOND } from "./limits.ts";

/**
 * The budget bounds what a core holds. But on a machine with memory to spare V8 lets several times as much garbage pile
 * up, so a core that has grown collects it. This is for a process that is Purser's own, and not one that embeds it.
 */
export function collectGarbageWhenLarge(): void {
  const { aboveBytes, growthBytes, youngBytes, checkMs } = COLLECT_GARBAGE;
  let collect: (() => void) | undefined = globalThis.gc;
  let afterLast = 0;
  let mayGrow = true;
  const check = (): void => {
    const resident = process.memoryUsage.rss();
    afterLast = Math.min(afterLast, resident);
    if (resident > Math.max(aboveBytes, afterLast + growthBytes)) {
      if (!collect) setFlagsFromString("--expose-gc");
      collect ??= runInNewContext("gc") as () => void;
      collect();
      afterLast = process.memoryUsage.rss();
    }
    // A core that a client starts has a flag for the young heap's size. In `purser serve` it is too late for that one.
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")?.space_size ?? 0;
    if (mayGrow !== young < youngBytes) {
      mayGrow = !mayGrow;
      setFlagsFromString(`--semi-space-growth-factor=${mayGrow ? 2 : 1}`);
    }
    setTimeout(check, resident > aboveBytes / 3 ? checkMs : SECOND).unref();
  };
  check();
}
