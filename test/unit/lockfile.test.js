import { expect, test } from "vitest";
import lockfile from "../../package-lock.json" with { type: "json" };

test("the lockfile installs on Windows too, with no build tools, from whichever registry is configured", () => {
  for (const name of ["better-sqlite3", "@github/keytar", "@foundry-rs/anvil"]) {
    const { gypfile, hasInstallScript } = lockfile.packages[`node_modules/${name}`];
    expect({ gypfile, hasInstallScript }, `Put this back in the entry of ${name}`).toEqual({ gypfile: false });
  }
  expect(Object.values(lockfile.packages).filter(({ resolved }) => resolved)).toEqual([]);
});
