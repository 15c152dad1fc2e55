import type { Command } from "commander";
import type { PairedTrayView } from "../ipc/owner-methods.ts";
import { UserError } from "../system/errors.ts";
import { paths, withOwner } from "./core-link.ts";
import { type JsonOption, print, say, table, time } from "./output.ts";
import { type PassphraseOption, readPassphrase } from "./passphrase.ts";
import { linkTray } from "./tray-link.ts";

export interface PairOptions extends PassphraseOption {
  remote?: string;
  name?: string;
  remotePurser?: string;
  remoteDataDir?: string;
}

interface Pairings {
  machines: { name: string; destination: string }[];
  trays: PairedTrayView[];
}

export async function pair(destination: string, options: PairOptions): Promise<void> {
  if (!process.stdin.isTTY && options.passphraseFile === undefined)
    throw new UserError("Pairing needs that machine's passphrase. Run this at a terminal, or give --passphrase-file.");
  const { pairMachine } = await import("../remote/machines.ts");
  const { name } = await pairMachine(
    paths(),
    { destination, name: options.name, program: options.remotePurser, dataDir: options.remoteDataDir },
    () => readPassphrase(options, `Purser's passphrase on ${destination}`),
    process.stdin.isTTY,
  );
  say(`This tray now approves for ${name}.`);
}

function describe({ machines, trays }: Pairings): string[] {
  if (machines.length + trays.length === 0) return ["Nothing is paired."];
  const ofMachines = machines.map(({ name, destination }) => [name, destination]);
  const ofTrays = trays.map(({ name, id, pairedTs, connected }) => [
    name,
    id,
    time(pairedTs),
    connected ? "yes" : "no",
  ]);
  return [
    ...(machines.length > 0 ? ["This tray approves for:", ...table([["NAME", "SSH"], ...ofMachines])] : []),
    ...(trays.length > 0
      ? ["These trays approve for this machine:", ...table([["NAME", "ID", "PAIRED", "CONNECTED"], ...ofTrays])]
      : []),
  ];
}

async function list(options: JsonOption): Promise<void> {
  const { listMachines } = await import("../remote/machines.ts");
  const machines = listMachines(paths()).map(({ name, destination }) => ({ name, destination }));
  print({ machines, trays: (await withOwner((call) => call("state"))).pairedTrays }, options, describe);
}

async function unpair(name: string): Promise<void> {
  const { listMachines, unpairMachine } = await import("../remote/machines.ts");
  const machines = listMachines(paths());
  const machine = machines.find((one) => one.name === name) ?? machines.find((one) => one.destination === name);
  if (machine) {
    const wasTold = await unpairMachine(paths(), machine);
    return say(
      `This tray no longer approves for ${machine.name}, and its key for that machine is deleted.`,
      ...(wasTold ? [] : ["The machine could not be told, so it may go on listing this tray."]),
    );
  }
  await withOwner(async (call) => {
    const [tray, another] = (await call("state")).pairedTrays.filter((one) => one.id === name || one.name === name);
    if (!tray) throw new UserError(`Nothing called ${name} is paired. \`purser tray list\` shows what is.`);
    if (another) throw new UserError(`Several trays are called ${name}. Give the ID that \`purser tray list\` shows.`);
    await call("unpairTray", { id: tray.id });
    say(`The tray on ${tray.name} can no longer answer for this machine.`);
  });
}

export function addPairing(tray: Command): void {
  tray
    .command("list")
    .description("the machines that this tray approves for, and the trays that approve for this machine")
    .option("--json", "print JSON")
    .action(list);
  tray.command("unpair <name>").description("end a pairing, from either end").action(unpair);
  tray.command("link", { hidden: true }).option("--start").action(linkTray);
}
