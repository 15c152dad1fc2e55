import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import type { Hex } from "viem";
import { keyFileOf } from "../ipc/environment.ts";
import { readKeyText } from "../ipc/key-text.ts";
import { writeKeyFile } from "../wallet/key-file.ts";
import { askSecret } from "./ask-secret.ts";
import { withOwner } from "./core-link.ts";
import { addEnable } from "./enable-network.ts";
import { type JsonOption, print, warn } from "./output.ts";
import { askNewPassphrase, type PassphraseOption, withPassphraseOption } from "./passphrase.ts";
import { addShow } from "./show-wallet.ts";
import { addSwitch } from "./switch-wallet.ts";
import { addWithdrawing } from "./withdraw.ts";

export interface KeyFileOption extends JsonOption {
  keyFile?: string;
}

/** Puts a key in the keychain, or in a new key file. A missing key is made. The first `passphrase` is set with it. */
export async function storeKey(
  given: Hex | undefined,
  keyFile: string | undefined,
  passphrase?: string,
): Promise<{ address: string | null; lines: string[] }> {
  if (keyFile === undefined) {
    const { address } = await withOwner(async (call) => {
      const stored = await (given ? call("importWallet", { key: given }) : call("createWallet"));
      if (passphrase !== undefined) await call("setPassphrase", { passphrase, current: "" });
      return stored;
    });
    return {
      address,
      lines: [
        `The wallet ${address} is in the keychain.`,
        ...(given ? [] : ["Before it holds real money, save a recovery file: `purser backup FILE --with-keys`."]),
      ],
    };
  }
  const { generatePrivateKey, privateKeyToAddress } = await import("../wallet/new-key.ts");
  const key = given ?? generatePrivateKey();
  writeKeyFile(resolve(keyFile), key);
  const address = privateKeyToAddress(key);
  if (passphrase !== undefined) {
    // This also makes it the data directory's wallet, so that no agent's key can take its place.
    const wallet = { kind: "key", source: "key_file", key } as const;
    await withOwner((call) => call("setPassphrase", { passphrase, current: "", wallet }));
  }
  return {
    address,
    lines: [
      `The key of ${address} is in ${resolve(keyFile)}`,
      "Keep a copy of the file. To pay from it, export PURSER_KEY_FILE with that path; `purser connect` passes it on.",
    ],
  };
}

/** It comes only with a data directory's first wallet, or making a spare key file would be a way to set one. */
async function firstPassphrase({ passphraseFile }: PassphraseOption): Promise<string | undefined> {
  if (!process.stdin.isTTY && passphraseFile === undefined) return undefined;
  const isFirst = await withOwner(async (call) => {
    const { hasPassphrase, wallet, awaitedWallet, status } = await call("state");
    const { trayHasConnected } = await call("diagnose", {});
    return (
      !hasPassphrase && !trayHasConnected && !wallet.address && !awaitedWallet && status.recentPayments.length === 0
    );
  });
  if (isFirst) return askNewPassphrase(passphraseFile);
  if (passphraseFile !== undefined) warn("Purser has been set up here before, so the passphrase is left as it is.");
  return undefined;
}

async function store(key: Hex | undefined, options: KeyFileOption & PassphraseOption): Promise<void> {
  // A profile may already name the file that is about to be made.
  const named = keyFileOf(process.env);
  if (named && !existsSync(named))
    for (const name of ["PURSER_KEY_FILE", "PAYFETCH_KEY_FILE"]) delete process.env[name];
  const passphrase = await firstPassphrase(options);
  const { address, lines } = await storeKey(key, options.keyFile, passphrase);
  if (passphrase !== undefined) lines.push("The passphrase is set. Raising a limit at a terminal asks for it.");
  lines.push("`purser wallet show` says how to add money.");
  print({ address }, options, () => lines);
}

export function addWallet(program: Command): void {
  const wallet = program.command("wallet").description("make, show, withdraw from or replace the wallet");
  const storing = (name: string): Command =>
    withPassphraseOption(wallet.command(name), "read the owner's first passphrase from this file")
      .option("--key-file <file>", "keep the key in this new file, not in the keychain")
      .option("--json", "print JSON");
  storing("create")
    .description("make a new wallet")
    .action((options: KeyFileOption) => store(undefined, options));
  storing("import")
    .description("take a private key from stdin")
    .action(async (options: KeyFileOption) => {
      const input = await (process.stdin.isTTY ? askSecret("Private key (not shown)") : text(process.stdin));
      await store(readKeyText(input, "The input"), options);
    });
  addShow(wallet);
  addEnable(wallet);
  addWithdrawing(wallet);
  addSwitch(wallet);
}
