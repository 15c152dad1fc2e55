import { fail, IS_LINUX, needDebianPackages, run } from "../../build/toolchain.mjs";
import { installClients } from "./install.js";

/**
 * Runs a command that starts other vendors' clients, with no network but loopback.
 * @param {string[]} command
 */
export function runOffline(...command) {
  if (!IS_LINUX) fail("The clients are run in a network namespace, which only Linux has.");
  needDebianPackages(["iproute2"]);
  installClients();
  // With a namespace for processes too, nothing that a client starts outlives the command.
  const apart = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"];
  const withLoopback = 'PATH="$PATH:/usr/sbin" ip link set lo up && PURSER_LOOPBACK_ONLY=1 "$@"';
  run("unshare", ...apart, "sh", "-c", withLoopback, "sh", ...command);
}
