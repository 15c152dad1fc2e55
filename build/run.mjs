import { join } from "node:path";
import {
  fail,
  IS_LINUX,
  needBuild,
  needDebianPackages,
  needElectron,
  needNode,
  needPgBouncer,
  needPostgres,
  run,
  runOnDesktop,
} from "./toolchain.mjs";

/** The npm scripts that have to work from a fresh clone. Each installs what it needs first. */

/** @type {Record<string, (args: string[]) => void>} */
const TASKS = {
  start() {
    if (!IS_LINUX || process.env.DISPLAY || process.env.WAYLAND_DISPLAY) needElectron();
    run("node", "test/demo.js");
  },
  test(args) {
    if (args.length === 0) run("npm", "run", "--silent", "check");
    needPostgres();
    needPgBouncer();
    runOnDesktop("vitest", "run", ...args);
  },
  "test:package"(args) {
    needDebianPackages(["7zip"]);
    runOnDesktop("vitest", "run", "--config", "test/package/vitest.config.js", ...args);
  },
  bench: (args) => runOnDesktop("node", "test/bench/speed.js", ...args),
  "bench:drain": () => run("node", "test/bench/drain.js"),
  "bench:fleet"() {
    needPostgres();
    run("node", "test/bench/fleet.js");
  },
  screenshots: (args) => runOnDesktop("node", "test/screenshots.js", ...args),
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
