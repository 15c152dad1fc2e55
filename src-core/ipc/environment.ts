import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { UserError } from "../system/errors.ts";
import type { Environment } from "../system/platform.ts";
import type { ClientSettings, WalletClaim } from "./hello.ts";
import { readKeyFile, readKeyText } from "./key-text.ts";
import { readNames } from "./names.ts";
import { runNoteOf } from "./run-environment.ts";

/** The account that payfetch uses when none is named. Another name would be another, empty wallet. */
const PAYFETCH_CDP_ACCOUNT = "payfetch";

interface Variable {
  name: string;
  value: string;
}

/** Each setting is also read under payfetch's spelling. */
function read(environment: Environment, suffix: string): Variable | undefined {
  const [ours, theirs] = ["PURSER_", "PAYFETCH_"].map((prefix) => ({
    name: prefix + suffix,
    value: environment[prefix + suffix]?.trim() ?? "",
  })) as [Variable, Variable];
  if (ours.value && theirs.value && ours.value !== theirs.value && suffix !== "DATA_DIR") {
    throw new UserError(`${ours.name} and ${theirs.name} are both set, and differ. Keep one.`);
  }
  return [ours, theirs].find(({ value }) => value !== "");
}

/** A client's JSON configuration passes through no shell, so nothing else expands the tilde. */
function toPath(text: string): string {
  return resolve(text.replace(/^~(?=$|[/\\])/, () => homedir()));
}

export function dataDirOf(environment: Environment): string {
  return toPath(read(environment, "DATA_DIR")?.value ?? "~/.purser");
}

export function keyFileOf(environment: Environment): string | undefined {
  const file = read(environment, "KEY_FILE");
  return file && toPath(file.value);
}

export function payfetchDirOf(environment: Environment): string {
  const dir = toPath(environment.PAYFETCH_DATA_DIR?.trim() || "~/.payfetch");
  // The owner's choice is kept by directory, so each needs one name.
  return existsSync(dir) ? realpathSync(dir) : dir;
}

export function walletOf(environment: Environment): WalletClaim | undefined {
  const [key, file] = [read(environment, "PRIVATE_KEY"), read(environment, "KEY_FILE")];
  const [id, secret, walletSecret] = ["API_KEY_ID", "API_KEY_SECRET", "WALLET_SECRET"].map((name) =>
    read(environment, `CDP_${name}`),
  );
  const named = [key, file, id ?? secret ?? walletSecret].flatMap((variable) => variable?.name ?? []);
  if (named.length > 1) throw new UserError(`${named.join(" and ")} each name a wallet. Keep one.`);
  if (key) return { kind: "key", source: "environment", key: readKeyText(key.value, key.name) };
  if (file) return { kind: "key", source: "key_file", key: readKeyFile(toPath(file.value)) };
  if (named.length === 0) return undefined;
  if (!id || !secret || !walletSecret) {
    throw new UserError(
      "A CDP wallet needs all of PURSER_CDP_API_KEY_ID, PURSER_CDP_API_KEY_SECRET and PURSER_CDP_WALLET_SECRET.",
    );
  }
  const accountName =
    read(environment, "CDP_ACCOUNT_NAME")?.value ?? (id.name.startsWith("PAYFETCH_") ? PAYFETCH_CDP_ACCOUNT : "purser");
  return { kind: "cdp", apiKeyId: id.value, apiKeySecret: secret.value, walletSecret: walletSecret.value, accountName };
}

/** Names this process, across connections and cores. */
let connection: string | undefined;

export function clientSettingsOf(environment: Environment): ClientSettings {
  const fromPayfetch = Object.keys(environment).some((name) => name.startsWith("PAYFETCH_"));
  const payfetchDir = payfetchDirOf(environment);
  const hasPayfetchLedger =
    fromPayfetch && ["ledger", "state.json"].some((name) => existsSync(join(payfetchDir, name)));
  connection ??= crypto.randomUUID();
  return {
    connection,
    ...readNames({
      client: environment.PURSER_CLIENT?.trim() || undefined,
      user: environment.PURSER_USER?.trim() || undefined,
    }),
    wallet: walletOf(environment),
    // payfetch's variable is on whenever it is set, and a switch to Purser must not turn real money on.
    testOnly:
      environment.PAYFETCH_TEST_MODE !== undefined ||
      !/^(|0|false|no|off)$/i.test(environment.PURSER_TEST_MODE?.trim() ?? ""),
    mandate: environment.PURSER_MANDATE?.trim() || undefined,
    agent: environment.PURSER_AGENT?.trim() || undefined,
    fromPayfetch,
    payfetchDir: hasPayfetchLedger ? payfetchDir : undefined,
    runs: runNoteOf(environment)?.runs,
  };
}
