import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { LOWEST_NODE, NODE_RANGE, nodeProblem } from "../../src-core/system/supported-node.mjs";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

test.for(["20.20.2", "21.7.3", "22.12.0", "22.13.1", "23.0.0", "23.5.0"])("Node %s is refused by name", (version) => {
  expect(nodeProblem(version)).toMatch(new RegExp(`needs Node 22.14 .* this is Node ${version}`));
});

test.for(["22.14.0", "22.22.2", "23.6.0", "24.0.0", "25.1.0"])("Node %s is allowed", (version) => {
  expect(nodeProblem(version)).toBeUndefined();
});

test("npm and the docs are told the same minimum", () => {
  expect(JSON.parse(read("package.json")).engines.node).toBe(NODE_RANGE);
  for (const page of ["README.md", "docs/install.md", "docs/guide.md"])
    expect(new Set(read(page).match(/22\.\d+(?= or later)/g)), page).toEqual(new Set([LOWEST_NODE]));
});
