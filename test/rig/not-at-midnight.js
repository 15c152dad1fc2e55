import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach } from "vitest";

const [DAY_MS, LONG_TEST_MS] = [86_400_000, 90_000];

// A real core counts by the UTC day, so a test that could run into the next one waits for it.
beforeEach(async () => {
  const left = DAY_MS - (Date.now() % DAY_MS);
  if (left < LONG_TEST_MS) await sleep(left + 100);
});
