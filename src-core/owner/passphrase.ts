import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import type { Ledger } from "../ledger/ledger.ts";
import { outdateRecoveryFile } from "../ledger/recovery-note.ts";
import type { Clock } from "../system/clock.ts";
import { UserError } from "../system/errors.ts";
import { PASSPHRASE_GUESSES, SECOND } from "../system/limits.ts";
import { checkNewPassphrase, tidyPassphrase } from "../system/passphrase-text.ts";

/** One of OWASP's equal settings for scrypt: the one that takes 32 MiB, which a small server can spare. */
const COST = { N: 2 ** 15, r: 8, p: 3 };

/** The cost is stored with the hash, so that a later version can raise it. */
interface Stored {
  cost: typeof COST;
  salt: string;
  hash: string;
}

interface Guesses {
  count: number;
  at: number;
}

/** An agent's shell may be what reads this, so it does not say how one is set. */
const NO_PASSPHRASE =
  "This needs the owner's passphrase, and none is set, so nothing was changed. Only the owner sets one: docs/reference/passphrase.md says how.";

function hashOf(text: string, { cost, salt }: Omit<Stored, "hash">): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    scrypt(tidyPassphrase(text), salt, 32, { ...cost, maxmem: 256 * cost.N * cost.r }, (error, hash) =>
      error ? reject(error) : resolve(hash),
    ),
  );
}

/** What tells the owner from an agent that has a terminal. */
export class Passphrase {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  /** One guess at a time, or a thousand at once would all be made before the first was counted. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  get isSet(): boolean {
    return this.#ledger.settings.get("passphrase") !== undefined;
  }

  /** Throws unless one is set, and this is it. */
  require(given: unknown): Promise<void> {
    return this.#inTurn(() => this.#check(given));
  }

  /** For the tray, which is the owner's own window. */
  async requireIfSet(given: unknown): Promise<void> {
    if (this.isSet) await this.require(given);
  }

  /** A change needs the present one. Where there is a tray, the first is set there, since anyone can run a command. */
  set(text: string, current: unknown, from: "tray" | "terminal"): Promise<void> {
    const ledger = this.#ledger;
    return this.#inTurn(async () => {
      checkNewPassphrase(text);
      if (this.isSet) await this.#check(current);
      else if (from === "terminal" && ledger.settings.get("trayHasConnected"))
        throw new UserError("The Purser app has been used here, so the first passphrase is set there, under Wallet.");
      const recipe = { cost: COST, salt: randomBytes(16).toString("base64url") };
      const stored: Stored = { ...recipe, hash: (await hashOf(text, recipe)).toString("base64url") };
      ledger.transaction(() => {
        ledger.settings.set("passphrase", JSON.stringify(stored));
        ledger.settings.remove("passphraseGuesses");
        ledger.noteOwner("set_passphrase", from);
        if (typeof current !== "string" || tidyPassphrase(current) !== tidyPassphrase(text))
          outdateRecoveryFile(ledger.settings, "passphrase");
      });
      await ledger.durable();
    });
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  async #check(given: unknown): Promise<void> {
    const ledger = this.#ledger;
    const stored: Stored | null = JSON.parse(ledger.settings.get("passphrase") ?? "null");
    if (!stored) throw new UserError(NO_PASSPHRASE);
    if (typeof given !== "string" || given === "")
      throw new UserError("This needs the owner's passphrase, and none was given. Nothing was changed.");
    const { count, at }: Guesses = JSON.parse(ledger.settings.get("passphraseGuesses") ?? '{"count":0,"at":0}');
    const { free, firstWaitMs, longestWaitMs } = PASSPHRASE_GUESSES;
    const now = this.#clock.now();
    // A clock that is set back must not lock the owner out until it catches up.
    const waitMs = count < free ? 0 : Math.min(firstWaitMs * 2 ** (count - free), longestWaitMs) - Math.abs(now - at);
    if (waitMs > 0)
      throw new UserError(
        `${count} wrong passphrases have been given, so this one was not looked at. Try again in ${Math.ceil(waitMs / SECOND)} s.`,
      );
    // Counted before it is judged, so that killing the core takes no guess back.
    ledger.transaction(() => ledger.settings.set("passphraseGuesses", JSON.stringify({ count: count + 1, at: now })));
    if (!timingSafeEqual(await hashOf(given, stored), Buffer.from(stored.hash, "base64url")))
      throw new UserError("The passphrase is wrong. Nothing was changed.");
    ledger.transaction(() => ledger.settings.remove("passphraseGuesses"));
  }
}
