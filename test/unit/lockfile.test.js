import { expect, test } from "vitest";
import lockfile from "../../package-lock.json" with { type: "json" };

test("the lockfile installs with no build tools, from whichever registry is configured", () => {
  expect(lockfile.packages["node_modules/better-sqlite3"].gypfile, 'Put "gypfile": false back in its entry').toBe(
    false,
  );
  expect(Object.values(lockfile.packages).filter(({ resolved }) => resolved)).toEqual([]);
});
