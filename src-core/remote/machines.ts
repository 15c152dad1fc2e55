import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import * as z from "zod/mini";
import { parseLine } from "../ipc/lines.ts";
import type { Paths } from "../ipc/paths.ts";
import { codeOf, UserError } from "../system/errors.ts";
import { replaceFile } from "../system/files.ts";
import { neutralise } from "../system/inert.ts";
import { MAX_MACHINE_NAME_LENGTH, MAX_MACHINES } from "../system/limits.ts";
import { removeFile } from "../system/remove.ts";
import { Session } from "./session.ts";
import { newTrayKey, type TrayKey } from "./signing.ts";
import { type Address, readDestination } from "./ssh.ts";

/** The machines that this one's tray approves for: a file each, so that the app and the command can both add one. */

export interface Machine extends Address {
  id: string;
  /** Chosen here. A machine has no say in what it is called. */
  name: string;
  key: TrayKey;
}

export interface NewMachine extends Address {
  name?: string;
}

function fileOf(paths: Paths, id: string): string {
  return join(paths.machines, `${id}.json`);
}

const stored = z.object({
  id: z.string(),
  name: z.string(),
  destination: z.string(),
  program: z.optional(z.string()),
  dataDir: z.optional(z.string()),
  key: z.object({ publicKey: z.string(), privateKey: z.string() }),
});

function readMachine(path: string): Machine | undefined {
  try {
    return stored.safeParse(parseLine(readFileSync(path, "utf8"))).data;
  } catch (error) {
    // The command line may unpair a machine while the app is listing them.
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export function listMachines(paths: Paths): Machine[] {
  return (existsSync(paths.machines) ? readdirSync(paths.machines) : [])
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => readMachine(join(paths.machines, name)) ?? [])
    .sort((a, b) => a.name.localeCompare(b.name));
}

/**
 * Pairing a machine again replaces its key. The passphrase is asked for only once `ssh` has got through,
 * so that `ssh` has the terminal to itself until then.
 */
export async function pairMachine(
  paths: Paths,
  given: NewMachine,
  askPassphrase: () => Promise<string>,
  interactive = false,
): Promise<Machine> {
  const [program, dataDir] = [given.program?.trim() || undefined, given.dataDir?.trim() || undefined];
  const address = { destination: readDestination(given.destination), program, dataDir };
  const known = listMachines(paths);
  const earlier = known.find((other) => other.destination === address.destination && other.dataDir === dataDir);
  const others = known.filter((other) => other !== earlier);
  const name = neutralise(given.name?.trim() || earlier?.name || address.destination.replace("ssh://", ""));
  if (name.length > MAX_MACHINE_NAME_LENGTH)
    throw new UserError(`Give the machine a name of up to ${MAX_MACHINE_NAME_LENGTH} characters.`);
  if (others.some((other) => other.name.toLowerCase() === name.toLowerCase()))
    throw new UserError(`Another machine is called ${name}. Give this one another name.`);
  if (others.length >= MAX_MACHINES) throw new UserError(`One tray approves for up to ${MAX_MACHINES} machines.`);

  const machine = { ...address, id: randomUUID(), name, key: newTrayKey() };
  const session = new Session(address, machine.key, { start: true, interactive });
  try {
    await session.ready;
    await session.call("pair", {
      passphrase: await askPassphrase(),
      name: hostname().slice(0, MAX_MACHINE_NAME_LENGTH),
      publicKey: machine.key.publicKey,
      replaces: earlier?.key.publicKey,
    });
  } finally {
    session.close();
  }
  mkdirSync(paths.machines, { recursive: true, mode: 0o700 });
  replaceFile(fileOf(paths, machine.id), JSON.stringify(machine));
  if (earlier) removeFile(fileOf(paths, earlier.id));
  return machine;
}

/** The key is deleted whatever happens, which is what ends the pairing. False if the machine could not be told. */
export async function unpairMachine(paths: Paths, machine: Machine): Promise<boolean> {
  removeFile(fileOf(paths, machine.id));
  const session = new Session(machine, machine.key, { start: true });
  return session.ready
    .then(() => session.act("unpair"))
    .catch(() => false)
    .finally(() => session.close());
}
