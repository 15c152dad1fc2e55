import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { needDebianPackages, TOOLS } from "../../../build/toolchain.mjs";
import { run } from "../install.js";
import { baseImage } from "./image.js";
import { asUser, launch, startSandbox } from "./sandbox.js";

/** Runs the services of a compose file with no engine. */

const CARRIED_OUT = [
  ...["image", "command", "user", "group_add", "environment", "volumes", "secrets", "network_mode", "networks"],
  ...["init", "read_only", "tmpfs", "cap_drop", "security_opt"],
];
/** The test itself builds, and says what starts and stops when. */
const LEFT_TO_THE_TEST = [
  "build",
  "pull_policy",
  "profiles",
  "depends_on",
  "restart",
  "stop_grace_period",
  "healthcheck",
];
const INIT = "/usr/sbin/docker-init";

/** The file as Compose itself reads it, which also validates it. */
export async function readCompose(file, variables) {
  const folder = join(TOOLS, "docker-compose");
  const compose = join(folder, "bin/docker-compose");
  if (!existsSync(compose))
    await run("micromamba", ["create", "-yq", "-p", folder, "-c", "conda-forge", "docker-compose"]);
  const args = ["-f", file, "--env-file", "/dev/null", "--profile", "*", "config", "--format", "json"];
  return JSON.parse(await run(compose, args, { env: variables }));
}

const HAND_OVER_A_PORT = `const server = require("net").createServer();
server.listen(Number(process.argv[1]), "127.0.0.1", () => process.send("", server, () => process.exit()));`;

export class Project {
  #config;
  #images;
  #scratch;
  #started = [];
  #latest = new Map();
  #servers = [];

  /** `images` has those that were built, by name. */
  constructor(config, images, scratch) {
    needDebianPackages(["tini", "iproute2"]);
    this.#config = config;
    this.#images = images;
    this.#scratch = scratch;
  }

  /** Where a named volume is on this machine. */
  volume(name) {
    return join(this.#scratch, `volume-${name}`);
  }

  /** A new container of the service, with `changes` made to the file's keys. Its network leads nowhere but to `reach`. */
  async start(name, changes) {
    const service = { ...this.#config.services[name], ...changes };
    const unknown = Object.keys(service).filter(
      (key) => service[key] !== null && ![...CARRIED_OUT, ...LEFT_TO_THE_TEST].includes(key),
    );
    if (unknown.length > 0) throw new Error(`The test cannot carry out ${unknown}.`);
    const image = this.#images[service.image] ?? (await baseImage(service.image, this.#scratch));
    const settings = {
      user: service.user ?? image.user,
      groups: service.group_add,
      confined: service.cap_drop?.includes("ALL") && service.security_opt?.includes("no-new-privileges:true"),
      env: { HOME: "/", ...image.env, ...service.environment },
      workdir: image.workdir,
    };
    const container = startSandbox({
      scratch: this.#scratch,
      layers: image.layers,
      mounts: await this.#mountsOf(service, image),
      tmpfs: service.tmpfs,
      readOnly: service.read_only,
      network: service.network_mode
        ? this.#networkOf(/^service:(.*)/.exec(service.network_mode)[1])
        : ["unshare", "--net", "sh", "-c", 'PATH="$PATH:/usr/sbin"; ip link set lo up && exec "$@"', "sh"],
      command: asUser(settings, [...(service.init ? [INIT, "--"] : []), ...(service.command ?? image.command)]),
    });
    container.exec = (...command) =>
      launch(["nsenter", `--target=${container.firstPid()}`, "--all", "--root", "--wd", ...asUser(settings, command)]);
    container.isHealthy = async () => (await container.exec(...image.healthcheck).ended).code === 0;
    container.signal = (signal) => process.kill(container.firstPid(), signal);
    this.#started.push(container);
    this.#latest.set(name, container);
    return container;
  }

  /** Makes a server on this machine's loopback answer at the same address in the service's network. */
  async reach(name, url) {
    const { port } = new URL(url);
    const words = [...this.#networkOf(name), process.execPath, "-e", HAND_OVER_A_PORT, port];
    const [, server] = await once(launch(words, { stdio: ["pipe", "pipe", "pipe", "ipc"] }), "message");
    server.on("connection", (socket) => pipeline(socket, connect(Number(port), "127.0.0.1"), socket, () => {}));
    this.#servers.push(server);
  }

  async down() {
    for (const container of this.#started) container.kill("SIGKILL");
    for (const server of this.#servers) server.close();
    await Promise.all(this.#started.map(({ ended }) => ended));
  }

  #networkOf(name) {
    return ["nsenter", `--net=/proc/${this.#latest.get(name).pid}/ns/net`];
  }

  /** As an engine does, it fills a new volume from the image, and mounts a secret with the owner and mode that it has here. */
  async #mountsOf({ volumes = [], secrets = [], init }, image) {
    const mounts = [];
    for (const { type, source, target, read_only } of volumes) {
      const path = type === "volume" ? this.volume(source) : source;
      if (type === "volume" && !existsSync(path)) await run("cp", ["-a", join(image.layers[0], target), path]);
      mounts.push({ source: path, target, readOnly: read_only });
    }
    return [
      ...mounts,
      ...secrets.map(({ source, target }) => ({ source: this.#config.secrets[source].file, target, readOnly: true })),
      ...(init ? [{ source: "/usr/bin/tini-static", target: INIT, readOnly: true }] : []),
    ];
  }
}
