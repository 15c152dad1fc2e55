import { existsSync, readdirSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { type Environment, IS_WINDOWS } from "../system/platform.ts";
import type { McpClient } from "./catalog.ts";

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/**
 * A guess, so it only ever leads to a warning. The PATH is not enough: an app is seldom on it, and the core's own is bare.
 * A client that has run has files of its own, apart from the one that connecting writes and its backups.
 */
export function isInstalled(client: McpClient, environment: Environment): boolean {
  const configPath = client.configPath(environment);
  const ownFiles = namesIn(client.ownFolder?.(environment) ?? dirname(configPath));
  if (ownFiles.some((name) => !name.startsWith(basename(configPath)))) return true;
  const programs = (IS_WINDOWS ? [".exe", ".cmd"] : [""]).map((ending) => (client.program ?? client.id) + ending);
  const folders = (environment.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.some((folder) => programs.some((program) => existsSync(join(folder, program))));
}
