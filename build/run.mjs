import { join } from "node:path";
import { runOffline } from "../test/clients/offline.js";
import {
  fail,
  IS_LINUX,
  needBuild,
  needDebianPackages,
  needElectron,
  needLowestNode,
  needNode,
  needNtfy,
  needPgBouncer,
  needPostgres,
  needSshd,
  run,
  runOnDesktop,
} from "./toolchain.mjs";
import { needWine } from "./wine.mjs";

/** The npm scripts that have to work from a fresh clone. Each installs what it needs first. */

/** They need nothing but Node and the packages. */
const QUICK_TESTS = ["unit/", "e2e/spine", "e2e/library.", "e2e/http", "e2e/cli", "e2e/crashes"];

/** The end-to-end tests that lean most on the system's files, pipes and processes. Wine takes most of an hour over all of them. */
const WINDOWS_TESTS = [
  "spine",
  "cli",
  "retries",
  "library",
  "http",
  "connect",
  "shells",
  "one-core",
  "recovery",
  "upgrade",
];

/** @type {Record<string, (args: string[]) => void>} */
const TASKS = {
  start() {
    if (!IS_LINUX || process.env.DISPLAY || process.env.WAYLAND_DISPLAY) needElectron();
    run("node", "test/demo.js");
  },
  test(args) {
    if (args.length === 0) run("npm", "run", "--silent", "check");
    // Other systems run what they can with what they have, as test/needs.js says.
    if (!IS_LINUX) return run("vitest", "run", ...args);
    needPostgres();
    needPgBouncer();
    needNtfy();
    needSshd();
    needDebianPackages(["python3", "python3-requests", "python3-httpx", "curl", "git", "age"]);
    // The other programs that pay under `purser run`, or through /pay/.
    needDebianPackages(["python3-aiohttp", "default-jdk-headless", "golang-go"]);
    needDebianPackages(["wget", "php-cli", "php-curl", "liblwp-protocol-https-perl"]);
    runOnDesktop("vitest", "run", ...args);
  },
  "test:quick"() {
    run("npm", "run", "--silent", "check");
    run("vitest", "run", ...QUICK_TESTS);
  },
  "test:windows"(args) {
    if (process.platform === "darwin") fail("It runs on Windows, or under Wine on Linux.");
    const onWindows = IS_LINUX ? needWine() : run;
    if (args.length > 0) return onWindows("npm", "test", "--", ...args);
    // Small steps, since one in which Wine crashes starts again.
    onWindows("npm", "test", "--", "unit/");
    onWindows("npm", "run", "--silent", "check");
    const vitest = ["node_modules/vitest/vitest.mjs", "run"];
    for (const name of WINDOWS_TESTS) onWindows("node", ...vitest, `e2e/${name}.test`);
    onWindows("node", ...vitest, "--config", "test/package/vitest.config.js", "windows");
  },
  "test:package"(args) {
    needDebianPackages(["7zip", "curl"]);
    needLowestNode();
    runOnDesktop("vitest", "run", "--config", "test/package/vitest.config.js", ...args);
  },
  "test:clients": (args) => runOffline("vitest", "run", "--config", "test/clients/vitest.config.js", ...args),
  "test:live": (args) => run("node", "test/live/run.js", ...args),
  audit: (args) => run("node", "build/audit.mjs", ...args),
  bench: (args) => runOnDesktop("node", "test/bench/speed.js", ...args),
  "bench:drain": (args) => run("node", "test/bench/drain.js", ...args),
  "bench:fleet"() {
    needPostgres();
    run("node", "test/bench/fleet.js");
  },
  screenshots(args) {
    needSshd();
    runOnDesktop("node", "test/screenshots.js", ...args);
  },
  "build:desktop"(args) {
    needElectron();
    needDebianPackages(["7zip"]);
    run("node", "build/package-desktop.mjs", ...args);
  },
  "build:mcpb": () => run("node", "build/package-mcpb.mjs"),
};

const [name = "", ...args] = process.argv.slice(2);
const task = TASKS[name] ?? fail(`The tasks are ${Object.keys(TASKS).join(", ")}.`);
process.chdir(join(import.meta.dirname, ".."));
needNode();
needBuild();
task(args);
