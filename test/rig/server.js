import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { connectAgent, PASSPHRASE, ROOT, until } from "./owner.js";

const IS_ROOT = process.getuid?.() === 0;
const UID = 64003;

const which = (program) => execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/**
 * A machine with no desktop: a real sshd on loopback, behind a wire that can be cut. Under root it lets in a second Unix
 * user, who exists only in sshd's own mount namespace. Anyone else can only let themselves in.
 * `env` gives a program an `ssh` that knows the machine as `server`, and as `stranger` with no host key.
 */
export async function startServer(onClose) {
  const dir = mkdtempSync(join(tmpdir(), "purser-ssh-"));
  const at = (...parts) => join(dir, ...parts);
  const write = (name, content, mode = 0o644) => writeFileSync(at(name), content, { mode });
  chmodSync(dir, 0o755);
  for (const name of ["home", "bin", "laptop", "node", "purser"]) mkdirSync(at(name));
  for (const name of ["host", "id"]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", at(name)]);

  // Node and this project may lie in a home that the second user cannot enter.
  const prefix = dirname(dirname(process.execPath));
  const [node, project] = IS_ROOT ? [at("node/bin/node"), at("purser")] : [process.execPath, ROOT];
  for (const name of ["purser", "purser-mcp"])
    write(`bin/${name}`, `#!/bin/sh\nOPENSSL_CONF=/dev/null exec ${node} ${project}/dist/${name}.cjs "$@"\n`, 0o755);
  write("home/.profile", `printf 'Welcome to the server'\n`);
  write("home/passphrase", PASSPHRASE);
  write("passwd", `${readFileSync("/etc/passwd")}server:*:${UID}:${UID}::${at("home")}:/bin/sh\n`);

  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  write(
    "sshd_config",
    `ListenAddress 127.0.0.1:${port}\nHostKey ${at("host")}\nAuthorizedKeysFile ${at("id.pub")}\nPidFile none
StrictModes no\nMaxStartups 100\nSetEnv HOME=${at("home")} PATH=${at("bin")}:/usr/bin:/bin\n`,
  );
  const run = `exec ${which("sshd")} -D -e -f ${at("sshd_config")}`;
  const mounts = [
    `chown -R ${UID}:${UID} ${at("home")}`,
    `mount --bind ${at("passwd")} /etc/passwd && mount --bind -r ${prefix} ${at("node")} && mount --bind -r ${ROOT} ${project}`,
    // sshd wants a user and an empty folder of its own, whose path depends on who built it.
    `id sshd >/dev/null 2>&1 || echo sshd:*:${UID + 1}:${UID + 1}::/:/bin/false >> /etc/passwd`,
    "mount -t tmpfs -o mode=755 none /run && mount -t tmpfs -o mode=755 none /var && mkdir -p /run/sshd /var/empty",
  ];
  // With a namespace for processes too, nothing that the user starts outlives sshd.
  const sshd = IS_ROOT
    ? spawn("unshare", ["--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", [...mounts, run].join("\n")])
    : spawn("sh", ["-c", run]);
  let log = "";
  sshd.stderr.on("data", (chunk) => (log += chunk));
  await until(() => log.includes("listening") || sshd.exitCode !== null);
  if (sshd.exitCode !== null) throw new Error(log);

  const sockets = new Set();
  let isCut = false;
  const wire = createServer((near) => {
    if (isCut) return near.destroy();
    const far = connect(port, "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.setNoDelay().on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  const user = IS_ROOT ? "server" : userInfo().username;
  write("known_hosts", `known ${readFileSync(at("host.pub"))}`);
  write(
    "ssh_config",
    `Host inside build.example.net\nPort ${port}\nHost stranger\nHostKeyAlias stranger\nHost *\nHostName 127.0.0.1\nPort ${await listen(wire)}
User ${user}\nIdentityFile ${at("id")}\nHostKeyAlias known\nUserKnownHostsFile ${at("known_hosts")}
ForwardAgent yes\nRemoteForward ${at("home/forwarded")} 127.0.0.1:${port}\n`,
  );
  write("laptop/ssh", `#!/bin/sh\nexec ${which("ssh")} -F ${at("ssh_config")} "$@"\n`, 0o755);

  /** A login that does not cross the wire. */
  const inside = (line) => ({ command: at("laptop/ssh"), args: ["-o", "ClearAllForwardings=yes", "inside", line] });
  async function sh(line, input = "") {
    const { command, args } = inside(line);
    const child = spawn(command, args);
    child.stdin.end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { code, stdout, stderr, json: () => JSON.parse(stdout) };
  }
  const dataDirs = [];
  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  onClose(async () => {
    cut();
    wire.close();
    if (!IS_ROOT) await Promise.all(dataDirs.map((name) => sh(`PURSER_DATA_DIR=~/${name} purser stop`)));
    if (sshd.kill("SIGKILL")) await once(sshd, "exit");
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });

  return {
    env: { PATH: `${at("laptop")}:${process.env.PATH}` },
    home: at("home"),
    passphraseFile: at("home/passphrase"),
    sh,
    cut,
    mend: () => (isCut = false),
    /** Sets Purser up there, with this owner's wallet and policy. */
    async install({ key, policyText }, name = ".purser") {
      const env = `PURSER_DATA_DIR=~/${name} PURSER_PRIVATE_KEY=${key}`;
      const purser = (words, input) => sh(`${env} purser ${words}`, input);
      dataDirs.push(name);
      const { code, stderr } = await sh(
        `mkdir ${at("home", name)} && cat > ${at("home", name, "config.json")} && ${env} purser passphrase set --passphrase-file ~/passphrase`,
        policyText(),
      );
      if (code !== 0) throw new Error(stderr);
      const agent = async (agentName) => {
        const connected = await connectAgent({ ...inside(`${env} purser-mcp`), name: agentName });
        onClose(connected.close);
        return connected;
      };
      return { purser, agent };
    },
  };
}
