import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "../..");

const pagesIn = (folder, options) =>
  readdirSync(join(ROOT, folder), options)
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));

const PAGES = [...pagesIn("."), ...["docs", "skills"].flatMap((folder) => pagesIn(folder, { recursive: true }))];

const proseOf = (page) => readFileSync(join(ROOT, page), "utf8").replace(/^ *```.*?^ *```/gms, "");

/** As GitHub makes them: lower case, with no punctuation, and a hyphen for each space. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );

function linksOf(page) {
  const links = [...proseOf(page).matchAll(/(?:\]\(|<img src=")([^)"\s]+)/g)].map(([, link]) => link);
  return links
    .filter((link) => !/^[a-z]+:/.test(link))
    .map((link) => {
      const [path, anchor] = link.split("#");
      return { page, link, anchor, target: path ? join(dirname(page), path) : page };
    });
}

test("every relative link in the docs leads to a file, and to a heading that it has", () => {
  const links = PAGES.flatMap(linksOf);
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(links.length).toBeGreaterThan(PAGES.length);
  expect(broken.map(({ page, link }) => `${page}: ${link}`)).toEqual([]);
});

test("the reference's index lists every reference page", () => {
  const index = join("docs/reference/README.md");
  const listed = [index, ...linksOf(index).map(({ target }) => target)];
  expect(pagesIn("docs/reference").filter((page) => !listed.includes(page))).toEqual([]);
});
