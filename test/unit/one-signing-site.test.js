import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const sources = readdirSync("src-core", { recursive: true })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => name.replaceAll("\\", "/"));
const filesWith = (pattern) => sources.filter((name) => pattern.test(readFileSync(`src-core/${name}`, "utf8"))).sort();

test("one place signs payments, and one place approves them", () => {
  // The other two sign a mandate and a report, in domains that name no token.
  expect(filesWith(/\b(signer|issuer)\.sign\b/)).toEqual([
    "api/owner/outcome-report.ts",
    "cli/mandate.ts",
    "purchase/flight.ts",
  ]);
  expect(filesWith(/\]\.build\(/)).toEqual(["purchase/flight.ts"]);
  expect(filesWith(/approvals\.resolve\((?![\w.]+, "deny"\))/)).toEqual(["api/owner/serve-tray.ts"]);
});
