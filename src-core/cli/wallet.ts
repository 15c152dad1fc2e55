import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import type { Hex } from "viem";
import { readKeyText } from "../ipc/key-text.ts";
import type { WalletView } from "../ipc/owner-methods.ts";
import { UserError } from "../system/errors.ts";
import { writeKeyFile } from "../wallet/key-file.ts";
import { withOwner } from "./core-link.ts";
import { type JsonOption, print } from "./output.ts";

export interface KeyFileOption extends JsonOption {
  keyFile?: string;
}

/** With no output stream, what is typed is not shown. */
async function readSecret(): Promise<string> {
  if (!process.stdin.isTTY) return text(process.stdin);
  process.stderr.write("Private key (not shown): ");
  const lines = createInterface({ input: process.stdin, terminal: true }).on("SIGINT", () => process.exit(130));
  try {
    return await lines.question("");
  } finally {
    lines.close();
    process.stderr.write("\n");
  }
}

/** Puts a key in the keychain, or in a new key file. A missing key is made. */
export async function storeKey(
  given: Hex | undefined,
  keyFile: string | undefined,
): Promise<{ address: string | null; lines: string[] }> {
  if (keyFile === undefined) {
    const { address } = await withOwner((call) =>
      given ? call("importWallet", { key: given }) : call("createWallet"),
    );
    return {
      address,
      lines: [
        `The wallet ${address} is in the keychain.`,
        ...(given ? [] : ["Back its key up in the tray before it holds real money."]),
      ],
    };
  }
  const { generatePrivateKey, privateKeyToAddress } = await import("../wallet/new-key.ts");
  const key = given ?? generatePrivateKey();
  writeKeyFile(resolve(keyFile), key);
  const address = privateKeyToAddress(key);
  return {
    address,
    lines: [
      `The key of ${address} is in ${resolve(keyFile)}`,
      "Keep a copy of the file. To pay from it, export PURSER_KEY_FILE with that path; `purser connect` passes it on.",
    ],
  };
}

async function store(key: Hex | undefined, options: KeyFileOption): Promise<void> {
  const { address, lines } = await storeKey(key, options.keyFile);
  print({ address }, options, () => lines);
}

function describe({ address, source, problem }: WalletView): string[] {
  return [`${address} (${source?.replace("_", " ")})`, ...(problem ? [problem] : [])];
}

export function addWallet(program: Command): void {
  const wallet = program.command("wallet").description("make, import or show the wallet");
  const storing = (name: string): Command =>
    wallet
      .command(name)
      .option("--key-file <file>", "keep the key in this new file, not in the keychain")
      .option("--json", "print JSON");
  storing("create")
    .description("make a new wallet")
    .action((options: KeyFileOption) => store(undefined, options));
  storing("import")
    .description("take a private key from stdin")
    .action(async (options: KeyFileOption) => store(readKeyText(await readSecret(), "The input"), options));
  wallet
    .command("show")
    .description("the wallet's address")
    .option("--json", "print JSON")
    .action(async (options: JsonOption) => {
      const view = await withOwner((call) => call("checkWallet"));
      if (!view.address)
        throw new UserError(
          "There is no wallet yet. Run `purser wallet create`, or set PURSER_KEY_FILE if you have a key file.",
        );
      print(view, options, describe);
    });
}
