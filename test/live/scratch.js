import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { english, generateMnemonic, generatePrivateKey, mnemonicToAccount, privateKeyToAccount } from "viem/accounts";
import { codeOf, UserError } from "../../src-core/system/errors.ts";

/**
 * A run's own folder. It has a new wallet's key and a new reserve's phrase, on disk before any money goes to either.
 * The person's key is never written here, or given to Purser.
 */

const filesIn = (folder) => ({
  key: join(folder, "wallet.key"),
  phrase: join(folder, "reserve.phrase"),
  passphrase: join(folder, "passphrase"),
  run: join(folder, "run.json"),
});

export function openScratch(folder) {
  const files = filesIn(folder);
  const read = (file) => readFileSync(file, "utf8");
  try {
    return {
      ...JSON.parse(read(files.run)),
      folder,
      files,
      accounts: { wallet: privateKeyToAccount(read(files.key)), reserve: mnemonicToAccount(read(files.phrase)) },
    };
  } catch (error) {
    throw new UserError(`That is not a folder that a run left (${codeOf(error) ?? "a file in it is damaged"}).`);
  }
}

/** `home` is the person's address. */
export function createScratch(network, home) {
  const folder = mkdtempSync(join(tmpdir(), "purser-live-"));
  const texts = {
    key: generatePrivateKey(),
    phrase: generateMnemonic(english),
    passphrase: crypto.randomUUID(),
    run: JSON.stringify({ network: network.slug, home }),
  };
  for (const [name, file] of Object.entries(filesIn(folder)))
    writeFileSync(file, texts[name], { mode: 0o600, flush: true });
  return openScratch(folder);
}

/** Windows holds a stopped core's files for a moment. */
export const removeScratch = ({ folder }) => rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
