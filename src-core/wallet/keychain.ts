import { type ChildProcess, spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { parseLine } from "../ipc/lines.ts";
import { UserError } from "../system/errors.ts";
import { KEYCHAIN_PROMPT_MS, KEYCHAIN_TIMEOUT_MS, SECOND } from "../system/limits.ts";
import type { Environment } from "../system/platform.ts";
import type { KeychainReply, KeychainRequest } from "./keychain-helper.ts";

export class KeychainError extends UserError {}

/** The operating system's keychain. An entry is named by its ledger and its address, so writing one can never replace another key. */
export class Keychain {
  readonly #helper: string;
  readonly #environment: () => Environment;
  /** A helper that timed out, and may be showing the owner a prompt. */
  #lingering: ChildProcess | undefined;

  constructor(helper: string, environment: () => Environment) {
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
    if (!key) throw new KeychainError("The keychain is locked, or no longer holds the wallet's key.");
    return key;
  }

  async add(account: string, key: string): Promise<void> {
    if ((await this.#ask({ op: "add", account, key })).key !== key)
      throw new KeychainError("The keychain did not keep the key.");
  }

  close(): void {
    this.#lingering?.kill("SIGKILL");
  }

  async #ask(request: KeychainRequest): Promise<KeychainReply> {
    const child = spawn(process.execPath, [this.#helper], {
      env: this.#environment(),
      stdio: ["pipe", "pipe", "ignore"],
      timeout: KEYCHAIN_PROMPT_MS,
      killSignal: "SIGKILL",
      windowsHide: true,
    });
    child
      .on("error", () => {})
      .stdin.on("error", () => {})
      .end(JSON.stringify(request));
    const late = Promise.withResolvers<undefined>();
    const timer = setTimeout(late.resolve, KEYCHAIN_TIMEOUT_MS);
    const output = await Promise.race([text(child.stdout), late.promise]);
    clearTimeout(timer);
    if (output === undefined) {
      if (this.#lingering?.exitCode === null && !this.#lingering.killed) child.kill("SIGKILL");
      else this.#lingering = child;
      throw new KeychainError(
        `The keychain did not answer within ${KEYCHAIN_TIMEOUT_MS / SECOND} s. It may be waiting for its password.`,
      );
    }
    const reply = parseLine(output) as KeychainReply | undefined;
    if (!reply || reply.error)
      throw new KeychainError(
        `The keychain cannot be reached (${reply?.error?.split("\n")[0] ?? "its helper failed"}).`,
      );
    return reply;
  }
}
