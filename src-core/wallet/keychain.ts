import { type ChildProcess, spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { parseLine } from "../ipc/lines.ts";
import { systemClock } from "../system/clock.ts";
import { UserError } from "../system/errors.ts";
import { KEYCHAIN_PROMPT_MS, KEYCHAIN_TIMEOUT_MS, SECOND } from "../system/limits.ts";
import type { Environment } from "../system/platform.ts";
import type { KeychainReply, KeychainRequest } from "./keychain-helper.ts";
import { KeychainProgram } from "./keychain-program.ts";
import { within } from "./within.ts";

export class KeychainError extends UserError {
  /** What the owner can do about it, as the start of a sentence. */
  readonly remedy: string = "Unlock it";
}

export const NO_LIBRARY = "The keychain's library cannot be loaded";

/** Unlocking would not help. */
export class NoLibraryError extends KeychainError {
  override readonly remedy: string;

  constructor(cause: string) {
    super(`${NO_LIBRARY} (${cause.split("\n")[0]}).`);
    this.remedy = cause.includes("libsecret")
      ? "Install libsecret (libsecret-1-0 on Debian and Ubuntu)"
      : "Install what it names";
  }
}

/** The keychain answered, and gave no key. */
export class NoEntryError extends KeychainError {}

function noAnswerWithin(ms: number): KeychainError {
  return new KeychainError(
    `The keychain did not answer within ${ms / SECOND} s. It may be waiting for its password, or for the owner to allow Purser.`,
  );
}

/** For a caller who cannot wait for a person. `work` goes on, so an "Allow" that comes later still counts. */
export function promptly<T>(work: Promise<T>): Promise<T> {
  return within(systemClock, KEYCHAIN_TIMEOUT_MS, work, () => noAnswerWithin(KEYCHAIN_TIMEOUT_MS));
}

/** The operating system's keychain. An entry is named by its ledger and its address, so writing one can never replace another key. */
export class Keychain {
  readonly #helper: string;
  readonly #environment: () => Environment;
  readonly #program: KeychainProgram;
  /** Each may be showing the owner a prompt. */
  readonly #helpers = new Set<ChildProcess>();

  constructor(helper: string, environment: () => Environment, program = new KeychainProgram()) {
    this.#program = program;
    this.#helper = helper;
    this.#environment = environment;
  }

  /** A locked keychain may list nothing. */
  async accounts(): Promise<string[]> {
    return (await this.#ask({ op: "list" })).accounts ?? [];
  }

  /** A locked keychain answers as if there were no such key, so the two are one error. */
  async read(account: string): Promise<string> {
    const { key } = await this.#ask({ op: "get", account });
    if (!key) throw new NoEntryError("The keychain is locked, or does not hold the wallet's key.");
    return key;
  }

  /** A wallet's key, whichever ledger it was stored for. */
  async find(wallet: string): Promise<string | undefined> {
    const account = (await this.accounts()).find((name) => name.endsWith(`/${wallet.toLowerCase()}`));
    return account && this.read(account);
  }

  async add(account: string, key: string): Promise<void> {
    if ((await this.#ask({ op: "add", account, key })).key !== key)
      throw new KeychainError("The keychain did not keep the key.");
  }

  close(): void {
    for (const helper of this.#helpers) helper.kill("SIGKILL");
  }

  async #ask(request: KeychainRequest): Promise<KeychainReply> {
    let program = this.#program.path;
    let reply = await this.#runHelper(program, request);
    // A program that was kept may since have been replaced by one that cannot run the helper.
    if ((!reply || reply.unloadable) && program !== process.execPath) {
      program = process.execPath;
      reply = await this.#runHelper(program, request);
    }
    if (reply?.unloadable) throw new NoLibraryError(reply.unloadable);
    if (!reply || reply.error)
      throw new KeychainError(
        `The keychain cannot be reached (${reply?.error?.split("\n")[0] ?? "its helper failed"}).`,
      );
    if (reply.key) this.#program.keep(program);
    return reply;
  }

  async #runHelper(program: string, request: KeychainRequest): Promise<KeychainReply | undefined> {
    const child = spawn(program, [this.#helper], {
      env: { ...this.#environment(), ELECTRON_RUN_AS_NODE: "1" },
      stdio: ["pipe", "pipe", "ignore"],
      timeout: KEYCHAIN_PROMPT_MS,
      killSignal: "SIGKILL",
      windowsHide: true,
    });
    child
      .on("error", () => {})
      .stdin.on("error", () => {})
      .end(JSON.stringify(request));
    this.#helpers.add(child);
    const output = await text(child.stdout);
    this.#helpers.delete(child);
    if (child.killed) throw noAnswerWithin(KEYCHAIN_PROMPT_MS);
    return parseLine(output) as KeychainReply | undefined;
  }
}
