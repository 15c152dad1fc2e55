import type { Command } from "commander";
import type { Obstacle } from "../ipc/withdrawal-methods.ts";
import { UserError } from "../system/errors.ts";
import { ABOUT_RELAYERS, KNOWN_RELAYERS } from "../system/known-relayers.ts";
import { type OwnerCall, withOwner } from "./core-link.ts";
import { type JsonOption, print, warn } from "./output.ts";
import { askPassphrase, type PassphraseOption, withPassphraseOption } from "./passphrase.ts";
import { collect } from "./request-flags.ts";

export interface RelayerOption extends PassphraseOption {
  relayer?: string[];
  /** Set once the owner has given it, so that one command does not ask twice. */
  givenPassphrase?: string;
}

const NAMES = `${KNOWN_RELAYERS.map(({ name }) => name).join(", ")}, "any" of those, or an x402 facilitator's URL`;

export function withRelayerOption(command: Command): Command {
  const about = `let this relayer pay the gas, now and later: ${NAMES}; may be repeated`;
  return command.option("--relayer <name>", about, collect);
}

/** Puts the relayers that the flag names in the policy. Go on with the options that it returns. */
export async function pickRelayers<T extends RelayerOption>(call: OwnerCall, options: T): Promise<T> {
  if (!options.relayer?.length) return options;
  warn(ABOUT_RELAYERS);
  const passphrase = await askPassphrase(call, options);
  const { picked } = await call("addRelayers", { names: options.relayer, passphrase });
  warn(`The policy's relayers are now ${picked.join(", ")}.`);
  return { ...options, givenPassphrase: passphrase };
}

/** Names the known relayers that could still be picked for a network. `how` is what their name is typed after. */
export async function relayerHint(call: OwnerCall, network: string | null, how: string): Promise<string[]> {
  const offered = network === null ? [] : (await call("relayers", { network })).offered;
  if (offered.length === 0) return [];
  const names = offered.map(({ name }) => name).join(", ");
  return [`To have a relayer pay the gas, ${how} any (or one of ${names}).`, ABOUT_RELAYERS];
}

export async function describeObstacle(
  call: OwnerCall,
  { problem, relayOn }: Obstacle,
  how: string,
): Promise<string[]> {
  return [problem, ...(await relayerHint(call, relayOn, how))];
}

export function addRelayerCommand(wallet: Command): void {
  withPassphraseOption(wallet.command("relayers"))
    .description("list the relayers that may pay the wallet's gas; the owner can change them")
    .argument("[names...]", `add these: ${NAMES}`)
    .option("--clear", "stop using those that were picked")
    .option("--json", "print JSON")
    .action((relayer: string[], options: PassphraseOption & JsonOption & { clear?: boolean }) =>
      withOwner(async (call) => {
        if (options.clear && relayer.length > 0) throw new UserError("Give either names or --clear.");
        if (options.clear) await call("clearRelayers", { passphrase: await askPassphrase(call, options) });
        await pickRelayers(call, { ...options, relayer });
        print(await call("relayers", {}), options, ({ picked, offered }) => [
          `Picked:   ${picked.join(", ") || "none"}`,
          ...offered.map(
            ({ name, url, testOnly }) => `On offer: ${name}, at ${url}${testOnly ? " (test money only)" : ""}`,
          ),
        ]);
      }),
    );
}
