import { cpSync, existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { needDebianRoot } from "../../../build/debian-root.mjs";
import { run } from "../install.js";
import { asUser, startSandbox, succeeds } from "./sandbox.js";

/** Carries out a Dockerfile with no engine. It refuses whatever it does not know, so that no step goes untested. */

const linesOf = (path) =>
  readFileSync(path, "utf8")
    .replaceAll("\\\n", "")
    .split("\n")
    .filter((line) => /^[^#]/.test(line));

const copy = (from, to) => cpSync(from, to, { recursive: true, verbatimSymlinks: true });

/** Stands in for Node's own image: a bare Debian, with the Node that runs the tests in /usr/local. */
export async function baseImage(name, scratch) {
  const [, major, suite] = /^node:(\d+)-(\w+)-slim$/.exec(name);
  if (!process.version.startsWith(`v${major}.`)) throw new Error(`${name} is tested with Node ${major}.`);
  const node = join(scratch, `node-${major}`);
  if (!existsSync(node)) {
    mkdirSync(join(node, "usr/local"), { recursive: true });
    const folders = ["bin", "lib"].map((folder) => join(dirname(process.execPath), "..", folder));
    await run("cp", ["-a", ...folders, join(node, "usr/local")]);
  }
  return {
    layers: [node, needDebianRoot(`debian-${suite}`, suite, [])],
    // conda-forge's Node would look for OpenSSL's settings in a home that other users cannot enter.
    env: { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", OPENSSL_CONF: "/dev/null" },
    workdir: "/",
  };
}

/** A copy of what .dockerignore lets through. */
export function contextOf(folder, scratch) {
  const [first, ...exceptions] = linesOf(join(folder, ".dockerignore"));
  if (first !== "*" || exceptions.some((line) => !line.startsWith("!")))
    throw new Error(".dockerignore has to leave everything out, and then name what is needed.");
  const context = mkdtempSync(join(scratch, "context-"));
  const patterns = exceptions.map((line) => line.slice(1));
  for (const path of globSync(patterns, { cwd: folder })) copy(join(folder, path), join(context, path));
  return context;
}

/** A step reaches npm's registry as this machine does, and the cache that it asks for is this machine's. */
async function runStep(stage, text, scratch) {
  const [, cacheAt, script] = /^(?:--mount=type=cache,target=(\S+) )?([^-].*)$/.exec(text);
  const [cache, registry] = await Promise.all(
    ["cache", "registry"].map(async (key) => (await run("npm", ["config", "get", key])).trim()),
  );
  const { NODE_EXTRA_CA_CERTS } = process.env;
  const files = ["/etc/hosts", "/etc/resolv.conf", ...(NODE_EXTRA_CA_CERTS ? [NODE_EXTRA_CA_CERTS] : [])];
  const mounts = files.map((path) => ({ source: path, target: path, readOnly: true }));
  if (cacheAt) mounts.push({ source: cache, target: cacheAt });
  const env = {
    ...stage.env,
    ...(NODE_EXTRA_CA_CERTS && { NODE_EXTRA_CA_CERTS }),
    HOME: "/root",
    npm_config_registry: registry,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
  };
  const [upper, ...layers] = stage.layers;
  const command = asUser({ ...stage, env }, ["sh", "-c", script]);
  await succeeds(startSandbox({ scratch, layers, upper, mounts, command }));
}

/** Resolves with the last stage. Each stage has one layer of its own, the first of its `layers`. */
export async function buildImage(dockerfile, context, scratch) {
  const stages = new Map();
  let stage;
  const inStage = (path, { layers, workdir } = stage) => join(layers[0], resolve(workdir, path));
  const steps = {
    async FROM(text) {
      const [name, , alias] = text.split(" ");
      stage = await baseImage(name, scratch);
      stage.layers.unshift(join(mkdtempSync(join(scratch, "stage-")), "layer"));
      stages.set(alias, stage);
    },
    WORKDIR(path) {
      stage.workdir = resolve(stage.workdir, path);
      mkdirSync(inStage("."), { recursive: true });
    },
    COPY(text) {
      const [, from, sources, target] = /^(?:--from=(\S+) )?([^-].*) (\S+)$/.exec(text);
      for (const source of sources.split(" ")) {
        const path = from ? inStage(source, stages.get(from)) : join(context, source);
        copy(path, inStage(target.endsWith("/") && statSync(path).isFile() ? target + basename(path) : target));
      }
    },
    RUN: (text) => runStep(stage, text, scratch),
    ENV: (text) => Object.assign(stage.env, Object.fromEntries(text.split(" ").map((pair) => pair.split("=")))),
    USER: (user) => Object.assign(stage, { user }),
    HEALTHCHECK: (text) => Object.assign(stage, { healthcheck: JSON.parse(/CMD (.*)/.exec(text)[1]) }),
    CMD: (text) => Object.assign(stage, { command: JSON.parse(text) }),
  };
  for (const line of linesOf(dockerfile)) {
    const [, name, text] = /^(\w+) (.*)$/.exec(line);
    if (!steps[name]) throw new Error(`The test cannot carry out ${name}.`);
    await steps[name](text);
  }
  return stage;
}
