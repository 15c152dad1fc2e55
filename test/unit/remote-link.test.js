import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { fitted } from "../../src-core/api/owner/remote-state.ts";
import { layOutJson } from "../../src-core/api/views/request-body-view.ts";
import { listMachines, pairMachine } from "../../src-core/remote/machines.ts";
import { PollPace } from "../../src-core/remote/poll-pace.ts";
import { Session } from "../../src-core/remote/session.ts";
import { newTrayKey } from "../../src-core/remote/signing.ts";
import { isRefusedLogin, spawnSsh } from "../../src-core/remote/ssh.ts";
import { HOUR, MAX_URL_LENGTH, REMOTE_LINK } from "../../src-core/system/limits.ts";
import { MachineAlerts } from "../../src-main/machine-alerts.ts";
import { needs } from "../rig/needs.js";

function realSsh() {
  needs("unix");
  return execFileSync("sh", ["-c", "command -v ssh"], { encoding: "utf8" }).trim();
}

/** A home whose `ssh` is this script, so that nothing is connected to. */
function homeWithSsh(script) {
  needs("unix");
  const home = mkdtempSync(join(tmpdir(), "purser-link-"));
  const write = (name, lines) => writeFileSync(join(home, name), `#!/bin/sh\n${lines}\n`, { mode: 0o755 });
  write("ssh", script);
  vi.stubEnv("PATH", `${home}:${process.env.PATH}`);
  vi.stubEnv("HOME", home);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true, force: true });
  });
  return { home, write, paths: { machines: join(home, "machines") } };
}

test.for(["sh", "bash", "tcsh"])("Purser is found and given its data directory where %s logs in", async (name) => {
  const { home, write } = homeWithSsh('for last; do :; done; exec "$SHELL" -c "$last"');
  // The C shells take -l only as their one argument.
  write("tcsh", '[ "$1" = -c ] || { echo "Unknown option: $1" >&2; exit 1; }; exec sh "$@"');
  write("purser", 'echo "$PURSER_DATA_DIR|$FROM_PROFILE|$*"');
  write(".profile", "export FROM_PROFILE=yes PATH=/usr/bin:/bin");
  vi.stubEnv("SHELL", name === "tcsh" ? join(home, name) : `/bin/${name}`);
  const ssh = spawnSsh({ destination: "box", dataDir: "~/it's $HOME; \\ !x" }, {});
  expect(await text(ssh.stdout)).toContain(`${home}/it's $HOME; \\ !x|yes|tray link\n`);
});

test.for([
  ["me@corp.example@box:2222", "me@corp.example", "box", 2222],
  ["me@[::1]", "me", "::1", 22],
  ["me@[::1]:2222", "me", "::1", 2222],
])("ssh understands %s, with no URI, which 7.6 does not read", async ([destination, user, host, port]) => {
  const { home } = homeWithSsh(`echo "$@" > "$HOME/args"; exec ${realSsh()} -G -F /dev/null "$@"`);
  const settings = (await text(spawnSsh({ destination }, {}).stdout)).split("\n");
  expect(settings).toEqual(expect.arrayContaining([`user ${user}`, `hostname ${host}`, `port ${port}`]));
  expect(readFileSync(join(home, "args"), "utf8")).not.toContain("ssh://");
});

test("an agent with too many keys is a refused login, which is not tried often", () => {
  expect(isRefusedLogin("Received disconnect from 10.0.0.7 port 22:2: Too many authentication failures")).toBe(true);
});

const WAITING = `echo '{"purserLink":"waiting"}'`;

test("pairing ends with an error if the machine only says that it is waiting", async () => {
  const { paths } = homeWithSsh(`${WAITING}; exec cat`);
  await expect(pairMachine(paths, { destination: "box" }, async () => "unused")).rejects.toThrow("does not send");
});

test("a machine that keeps saying that it is waiting is shown so once", async () => {
  homeWithSsh(`for n in 1 2 3; do ${WAITING}; done`);
  const onWaiting = vi.fn();
  await expect(new Session({ destination: "box" }, newTrayKey(), { onWaiting }).ready).rejects.toThrow();
  expect(onWaiting).toHaveBeenCalledOnce();
});

test("a machine's file that is damaged, or goes while it is listed, hides no other machine", () => {
  const { paths } = homeWithSsh("");
  const good = { id: "good", name: "good", destination: "box", key: newTrayKey() };
  mkdirSync(paths.machines);
  for (const [name, content] of Object.entries({ good, empty: {}, keyless: { ...good, key: null }, number: 7 }))
    writeFileSync(join(paths.machines, `${name}.json`), JSON.stringify(content));
  symlinkSync("nowhere", join(paths.machines, "gone.json"));
  expect(listMachines(paths)).toEqual([good]);
});

test("the longest requests and answers still make a message that a tray takes", () => {
  const url = "x".repeat(MAX_URL_LENGTH);
  const request = { url, paidUrl: url, body: { text: layOutJson("[".repeat(16 * 1024)) } };
  const state = { approvals: Array(20).fill(request), answered: Array(100).fill({ subject: url }) };
  expect(JSON.stringify(state).length).toBeGreaterThan(REMOTE_LINK.messageBytes);
  expect(JSON.stringify(fitted(state)).length).toBeLessThan(REMOTE_LINK.messageBytes);
  expect(fitted(state).approvals.length).toBeGreaterThan(10);
});

test("a new problem is told though an older one still stands, and at most one an hour", () => {
  const alerts = new MachineAlerts();
  const told = (now, ...codes) => {
    const state = { status: { problems: codes.map((code) => ({ code, message: code })) } };
    return [...alerts.raisedBy({ id: "m", name: "m", state }, now)].map(({ body }) => body);
  };
  expect(told(0, "paused", "not_delivered")).toEqual(["not_delivered"]);
  expect(told(1, "not_delivered", "wallet_locked", "unexplained_outflow")).toEqual(["unexplained_outflow"]);
  expect(told(2 * HOUR, "not_delivered", "wallet_locked", "unexplained_outflow")).toEqual([
    expect.stringContaining("keychain"),
  ]);
  expect(told(4 * HOUR, "not_delivered", "wallet_locked")).toEqual([]);
});

test("a machine whose requests keep changing is slowed, unless it is the owner who answers them", () => {
  const slowed = (isAnswered) => {
    const pace = new PollPace();
    let now = 0;
    const waits = Array.from({ length: 100 }, (_, id) => {
      if (isAnswered) pace.answered();
      const wait = pace.waitAfter({ approvals: [{ id }], grantRequests: [] }, now);
      now += wait;
      return wait;
    });
    return waits.filter((wait) => wait === REMOTE_LINK.pollMs).length;
  };
  expect(slowed(false)).toBeGreaterThan(70);
  expect(slowed(true)).toBe(0);
});
