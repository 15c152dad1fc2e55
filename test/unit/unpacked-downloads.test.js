import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { copiesOf } from "../../src-core/content/copies.ts";
import { Downloads } from "../../src-core/content/downloads.ts";
import { systemClock } from "../../src-core/system/clock.ts";

let folder;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "purser-test-"));
  return () => rmSync(folder, { recursive: true });
});

test("a folder that a download was unpacked into is not one of the copies that are deleted with its answer", () => {
  writeFileSync(join(folder, "r1-ab.zip"), "");
  mkdirSync(join(folder, "r1-ab"));
  const receipt = { kind: "receipt", id: "r1", paymentId: null };
  expect(copiesOf(undefined, folder, receipt)).toEqual([join(folder, "r1-ab.zip")]);
});

test("a core that starts removes half-written downloads, and no folder", () => {
  writeFileSync(join(folder, "r1-ab.zip.7.part"), "");
  mkdirSync(join(folder, "work.part"));
  new Downloads(folder, false, systemClock);
  expect(readdirSync(folder)).toEqual(["work.part"]);
});
