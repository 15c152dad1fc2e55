import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fail, IS_LINUX, needDebianPackages, run, TOOLS } from "./toolchain.mjs";

/**
 * A bare Debian system in a folder, made once and kept with the other tools. Needs root.
 * @param {string} name @param {string} suite @param {string[]} packages
 * @returns {string} its path
 */
export function needDebianRoot(name, suite, packages) {
  const root = join(TOOLS, name);
  if (existsSync(root)) return root;
  if (!IS_LINUX || process.getuid?.() !== 0) fail("A Debian root can be made only on Linux, as root. Use sudo.");
  needDebianPackages(["debootstrap"]);
  console.log(`Installing Debian ${suite} in ${root}`);
  const part = `${root}.part`;
  rmSync(part, { recursive: true, force: true });
  mkdirSync(part, { recursive: true });
  // What it mounts ends with the namespace, so that a failed run leaves nothing of this machine in the folder.
  const apart = ["unshare", "--mount", "env", "DEBIAN_FRONTEND=noninteractive", `PATH=${process.env.PATH}:/usr/sbin`];
  const [program = "", ...args] = apart;
  run(program, ...args, "debootstrap", "--variant=minbase", suite, part);
  if (packages.length > 0)
    run(program, ...args, "chroot", part, "apt-get", "-qq", "install", "-y", "--no-install-recommends", ...packages);
  renameSync(part, root);
  return root;
}
