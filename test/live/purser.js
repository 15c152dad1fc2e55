import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { homeVariables } from "../rig/home.js";

/** These lead to the person's own wallet, data directory, clients or desktop. */
const OWN = /^(PURSER_|PAYFETCH_|XDG_|DBUS_|CODEX_HOME$|CLAUDE_CONFIG_DIR$|(WAYLAND_)?DISPLAY$)/i;
/** A command gives up on the chain after five minutes, and says why. */
const COMMAND_SECONDS = 360;
const STOP_SECONDS = 30;

/** The built command line, with its home and data directory in `folder`. Its key is in a file, so no keychain is opened. */
export function createPurser(settings, folder, keyFile) {
  const { root, network, rpcUrl, signal } = settings;
  const dataDir = join(folder, "data");
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OWN.test(name))),
    ...homeVariables(folder),
    PURSER_DATA_DIR: dataDir,
    PURSER_KEY_FILE: keyFile,
    PURSER_TEST_MODE: "1",
  };

  /** Resolves with the output, which a command with `--json` also gives when it fails. */
  function run(args, seconds = COMMAND_SECONDS, ends = { signal }) {
    const options = { env, timeout: seconds * 1000, windowsHide: true, ...ends };
    return new Promise((resolve, reject) => {
      execFile(process.execPath, [join(root, "dist/purser.cjs"), ...args], options, (error, stdout, stderr) => {
        if (!error || (typeof error.code === "number" && stdout.startsWith("{"))) return resolve(stdout);
        const why = error.killed
          ? `It had not ended after ${seconds} s.`
          : stderr.trim().split("\n").slice(-2).join(" ");
        reject(new Error(`purser ${args[0]} failed. ${why}`));
      });
    });
  }
  return {
    run,
    /** Before the first command, so that no default address is used. */
    writePolicy(policy) {
      mkdirSync(dataDir, { recursive: true });
      writeFileSync(
        join(dataDir, "config.json"),
        JSON.stringify({ networks: { [network.id]: { rpcUrl } }, ...policy }),
      );
    },
    json: async (...args) => JSON.parse(await run([...args, "--json"])),
    /** A core that does not stop leaves by itself once it is idle. */
    stop: () => run(["stop"], STOP_SECONDS, {}).catch(() => {}),
  };
}
