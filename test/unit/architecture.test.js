import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const page = readFileSync("docs/architecture.md", "utf8");
const sources = ["src-core", "src-main", "src-renderer", "mcp-entry"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name.replaceAll("\\", "/")}`),
);
const filesNamedIn = (text) => [...text.matchAll(/`([\w./-]+\.tsx?)`/g)].map(([, name]) => name);

test("every source file that the architecture names exists", () => {
  const named = filesNamedIn(page);
  // A path begins at the root or in src-core/. A bare name is in the folder that its sentence is about.
  const exists = (name) =>
    name.includes("/")
      ? sources.includes(name) || sources.includes(`src-core/${name}`)
      : sources.some((path) => path.endsWith(`/${name}`));
  expect(named).toContain("purchase/purchase.ts");
  expect(named.filter((name) => !exists(name))).toEqual([]);
});

test("the architecture gives an auditor the whole paths of files for each of the six promises", () => {
  const lists = page
    .split(/^#+ /m)
    .filter((section) => /^Promise \d/.test(section))
    .map(filesNamedIn);
  expect(lists.map((files) => files.length > 0)).toEqual(Array(6).fill(true));
  expect(lists.flat().filter((name) => !name.includes("/"))).toEqual([]);
});

test("the architecture has a row for each folder of the core, and for no other", () => {
  const rows = [...page.split("## The source")[1].matchAll(/^\| `([\w-]+)\/` +\|/gm)].map(([, name]) => name);
  const folders = readdirSync("src-core", { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(rows.toSorted()).toEqual(folders.map(({ name }) => name).sort());
});
