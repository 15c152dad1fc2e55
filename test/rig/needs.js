import { AsyncLocalStorage } from "node:async_hooks";
import { spawnSync } from "node:child_process";
import { symlinkSync, unlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** PURSER_TEST_AS=darwin leaves out what a Mac would. */
const SYSTEM = process.env.PURSER_TEST_AS ?? process.platform;

const has = (program) => !spawnSync(program, ["--version"]).error;
const isUnix = () => SYSTEM !== "win32";

function canLink() {
  const link = join(tmpdir(), `purser-link-${process.pid}`);
  try {
    symlinkSync(tmpdir(), link, "junction");
    unlinkSync(link);
    return true;
  } catch {
    return false;
  }
}

/** What some tests need beyond Node, and whether a Mac or Windows has it. */
const NEEDS = {
  linux: ["Linux: its /proc, its keyring or its way with files", () => false],
  debian: [
    "a program that is installed from Debian or conda-forge, such as Python, Java, PgBouncer or ntfy",
    () => false,
  ],
  unix: ["Unix: its sh and curl, signals or links to files", isUnix],
  solana: ["litesvm, the Solana runtime, which has no build for Windows", isUnix],
  postgres: ["PostgreSQL's initdb on the PATH, and Unix's signals to stop it", () => isUnix() && has("initdb")],
  links: ["links to folders, which Wine cannot make", canLink],
  git: ["git on the PATH", () => has("git")],
};

/** On Linux `npm test` installs everything. So there a missing program fails a test, and never hides one. */
export const isMet = (need) => SYSTEM === "linux" || NEEDS[need][1]();

export const runningTest = new AsyncLocalStorage();

/** Ends the running test as not run, with the reason, if this system lacks what it needs. */
export function needs(need) {
  if (!isMet(need)) runningTest.getStore()?.skip(NEEDS[need][0]);
}

/** Ends the report with each test that was not run, under its reason. */
export class NotRunReporter {
  onTestRunEnd(files) {
    const skipped = files.flatMap((file) => [...file.children.allTests("skipped")]);
    for (const [reason, tests] of Map.groupBy(skipped, (test) => test.result().note)) {
      if (!reason) continue;
      console.log(`\nNot run here, for want of ${reason}:`);
      for (const [file, ofFile] of Map.groupBy(tests, ({ module }) => module)) {
        const isWhole = ofFile.length > 1 && ofFile.length === [...file.children.allTests()].length;
        for (const name of isWhole ? [`all ${ofFile.length} tests`] : ofFile.map(({ fullName }) => fullName))
          console.log(`  ${file.relativeModuleId}: ${name}`);
      }
    }
    if (!isMet("linux")) console.log("\nNot run here: test/desktop, which drives the app on a virtual X11 screen.");
  }
}
