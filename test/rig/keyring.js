import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { needs } from "./needs.js";
import { until } from "./owner.js";

/** A real gnome-keyring on a session bus of its own, with its files in the owner's scratch home. */
export async function startKeyring(owner) {
  needs("linux");
  const runtime = join(owner.home, "run");
  mkdirSync(runtime, { recursive: true, mode: 0o700 });
  const address = `unix:path=${join(runtime, "bus")}`;
  // No service is started on demand, so a keyring that is stopped stays stopped.
  const rules = '<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>';
  writeFileSync(
    join(runtime, "bus.conf"),
    `<busconfig><type>session</type><listen>${address}</listen><policy context="default">${rules}</policy></busconfig>`,
  );
  const bus = spawn("dbus-daemon", ["--config-file", join(runtime, "bus.conf"), "--print-address"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  owner.onClose(() => bus.kill("SIGKILL"));
  await once(bus.stdout, "data");

  const env = { DBUS_SESSION_BUS_ADDRESS: address };
  const session = { ...env, HOME: owner.home, XDG_RUNTIME_DIR: runtime, PATH: process.env.PATH };
  const ask = (path, ...call) =>
    promisify(execFile)("dbus-send", ["--print-reply", "--dest=org.freedesktop.secrets", path, ...call], {
      env: session,
    });
  const LOGIN = "/org/freedesktop/secrets/collection/login";
  const isUnlocked = () =>
    ask(LOGIN, "org.freedesktop.DBus.Properties.Get", "string:org.freedesktop.Secret.Collection", "string:Locked").then(
      ({ stdout }) => stdout.includes("false"),
      () => false,
    );
  let daemon;
  owner.onClose(() => daemon.kill("SIGKILL"));

  async function unlock() {
    if (daemon?.kill("SIGKILL")) await once(daemon, "exit");
    daemon = spawn("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"], {
      env: session,
      stdio: ["pipe", "ignore", "ignore"],
    });
    daemon.stdin.end("test-password");
    await until(isUnlocked);
  }
  await unlock();
  return {
    env,
    unlock,
    lock: () => ask("/org/freedesktop/secrets", "org.freedesktop.Secret.Service.Lock", `array:objpath:${LOGIN}`),
    hang: () => daemon.kill("SIGSTOP"),
    async entries() {
      const { stdout } = await ask(
        LOGIN,
        "org.freedesktop.DBus.Properties.Get",
        "string:org.freedesktop.Secret.Collection",
        "string:Items",
      );
      return stdout.match(/object path/g)?.length ?? 0;
    },
  };
}
