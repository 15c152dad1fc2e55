import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const line = (...words) => words.map(quoted).join(" ");

/** `ended` resolves with the exit code and all that it printed. */
export function launch([command, ...args], options) {
  const child = spawn(command, args, options);
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => {
      output += chunk;
    });
  return Object.assign(child, { ended: once(child, "close").then(([code]) => ({ code, output })) });
}

/** Resolves with what it printed, and rejects with that if it fails. */
export async function succeeds(child) {
  const { code, output } = await child.ended;
  if (code !== 0) throw new Error(`It ended with ${code}: ${output}`);
  return output;
}

/** The words that run a command as an engine would, once inside the root. */
export function asUser({ user = "0:0", groups = [], confined, env, workdir }, command) {
  const [uid, gid] = user.split(":");
  return [
    ...["setpriv", `--reuid=${uid}`, `--regid=${gid}`, `--groups=${[gid, ...groups]}`],
    // A change of user would otherwise let it outlive `unshare`.
    "--pdeathsig=keep",
    ...(confined ? ["--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"] : []),
    ...["env", "-i", "-C", workdir, ...Object.entries(env).map((pair) => pair.join("=")), ...command],
  ];
}

/**
 * Runs a command over `layers`, the topmost first, with mounts and processes of its own. What it writes goes to `upper`.
 * `network` is the words that put it in a network; with none it has this machine's.
 */
export function startSandbox({ scratch, layers, upper, mounts, tmpfs = [], readOnly, network = [], command }) {
  const folder = mkdtempSync(join(scratch, "sandbox-"));
  const [root, work, changes] = [join(folder, "root"), join(folder, "work"), upper ?? join(folder, "upper")];
  for (const path of [root, work, changes]) mkdirSync(path, { recursive: true });
  const bind = ({ source, target, readOnly }) => [
    statSync(source).isDirectory()
      ? line("mkdir", "-p", root + target)
      : `${line("mkdir", "-p", dirname(root + target))}; ${line("touch", root + target)}`,
    line("mount", "--bind", ...(readOnly ? ["-o", "ro"] : []), source, root + target),
  ];
  const devices = ["/dev/null", "/dev/urandom"].map((path) => ({ source: path, target: path }));
  const script = [
    line(
      "mount",
      "-t",
      "overlay",
      "-o",
      `lowerdir=${layers.join(":")},upperdir=${changes},workdir=${work}`,
      "fs",
      root,
    ),
    line("mount", "-t", "proc", "proc", `${root}/proc`),
    ...tmpfs.map((path) => line("mount", "-t", "tmpfs", "tmpfs", root + path)),
    ...[...devices, ...mounts].toSorted((a, b) => a.target.length - b.target.length).flatMap(bind),
    ...(readOnly ? [line("mount", "-o", "remount,bind,ro", root)] : []),
    `exec ${line("chroot", root, ...command)}`,
  ];
  writeFileSync(join(folder, "start"), script.join("\n"));
  const apart = ["unshare", "--mount", "--pid", "--ipc", "--kill-child"];
  const child = launch([...network, ...apart, "sh", "-e", join(folder, "start")]);
  /** Its process 1, by the number that it has outside. */
  const firstPid = () => Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8"));
  return Object.assign(child, { changes, firstPid });
}
