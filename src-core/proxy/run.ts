import { randomUUID } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { RunSpending } from "../ipc/agent-methods.ts";
import { dataDirOf } from "../ipc/environment.ts";
import { pathsOf } from "../ipc/paths.ts";
import { outsideRun, RUN_VARIABLE, type RunNote, runNoteOf } from "../ipc/run-environment.ts";
import { openAgent, withAgent } from "../library/connection.ts";
import { formatHostPattern } from "../policy/hosts.ts";
import { RUN } from "../system/limits.ts";
import { removeTree } from "../system/remove.ts";
import { createAuthority } from "./authority.ts";
import { type Ending, runChild } from "./child.ts";
import { childEnvironment, writeBundles } from "./child-environment.ts";
import { HostGate } from "./host-gate.ts";
import { type ProxyParts, RunProxy } from "./proxy.ts";
import { readRoots, rootsOf } from "./roots.ts";
import { writeSettings } from "./settings-files.ts";
import { Upstream } from "./upstream.ts";

export interface RunOptions extends Pick<ProxyParts, "hosts" | "onApproval" | "onRefusal"> {
  agent?: string;
  maxUsd?: number;
  budgetUsd?: number;
  /** Files of roots to trust as well. */
  rootFiles: string[];
}

const DEFAULT_AGENT = "run";

/** Runs a command behind a proxy of its own. `spent` is undefined if the core cannot be asked at the end. */
export async function runPaying(
  command: string[],
  { agent, maxUsd, budgetUsd, rootFiles, ...options }: RunOptions,
): Promise<{ ending: Ending; spent: RunSpending | undefined; usedProxy: boolean }> {
  const named = rootFiles.flatMap(readRoots);
  const id = randomUUID();
  // Under another run, this one keeps that one's limits and goes round its proxy.
  const outer = runNoteOf(process.env)?.runs ?? [];
  const name = outer[0]?.agent || agent || process.env.PURSER_AGENT?.trim() || DEFAULT_AGENT;
  const hosts = options.hosts === true ? undefined : options.hosts.map(formatHostPattern);
  const runs = [...outer, { id, agent: name, hosts, maxUsd, budgetUsd }];
  const user = { ...outsideRun(process.env), ...(agent && { PURSER_AGENT: agent }) };
  // Each connection to the core takes its agent and its runs from here.
  for (const variable of Object.keys(process.env)) if (!(variable in user)) delete process.env[variable];
  Object.assign(process.env, user, { [RUN_VARIABLE]: JSON.stringify({ runs, outside: {} } satisfies RunNote) });

  const spending = (): Promise<RunSpending> => withAgent({}, name, (call) => call("runSpending", { id }));
  // A core that cannot start, or is too old to hold a budget, is found before the command begins.
  const [authority] = await Promise.all([createAuthority(), spending()]);
  const roots = rootsOf(user);
  const connect: ProxyParts["connect"] = (listeners) => openAgent({}, name, listeners);
  const gate = new HostGate(connect, pathsOf(dataDirOf(user)).config);
  const upstream = new Upstream([...roots.trusted, ...named]);
  const wouldResume: ProxyParts["wouldResume"] = (params) =>
    withAgent({}, name, (call) => call("wouldResume", params)).catch(() => false);
  const proxy = new RunProxy({ ...options, authority, gate, upstream, connect, wouldResume });
  const folder = mkdtempSync(join(tmpdir(), "purser-run-"));
  let ending: Ending;
  try {
    await proxy.listen();
    const { wget = "", ...bundles } = writeBundles(
      folder,
      [authority.certificate, ...named].join(""),
      roots.byVariable,
    );
    const settings = writeSettings(folder, user, { wget, php: bundles.CURL_CA_BUNDLE ?? "" });
    ending = await runChild(command, childEnvironment(user, proxy.url, { ...bundles, ...settings }, runs));
  } finally {
    removeTree(folder);
    await proxy.stop(RUN.stopMs);
    await Promise.all([gate.close(), upstream.close()]);
  }
  return { ending, spent: await spending().catch(() => undefined), usedProxy: proxy.wasUsed };
}
