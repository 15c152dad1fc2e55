import { expect, test } from "vitest";
import { Passphrase } from "../../src-core/owner/passphrase.ts";
import { createCore } from "./in-memory-core.js";

test("guesses are slowed, even when made at once or across a restart, and the owner is never locked out for long", async () => {
  const core = createCore();
  const restart = () => new Passphrase(core.ledger, { now: () => core.now });
  const outcome = (passphrase, guess) =>
    passphrase.require(guess).then(
      () => "right",
      ({ message }) => /Try again in (\d+) s/.exec(message)?.[1] ?? "wrong",
    );
  const first = restart();
  await first.set("the right words", "", "terminal");
  const atOnce = await Promise.all(Array.from({ length: 50 }, (_, n) => outcome(first, `guess ${n}`)));
  expect(atOnce).toEqual(["wrong", "wrong", "wrong", ...Array(47).fill("5")]);
  expect(await outcome(restart(), "the right words")).toBe("5");
  core.now += 5000;
  expect([await outcome(restart(), "guess"), await outcome(restart(), "guess")]).toEqual(["wrong", "10"]);

  core.ledger.settings.set("passphraseGuesses", JSON.stringify({ count: 5000, at: core.now }));
  expect(await outcome(restart(), "the right words")).toBe("300");
  core.now -= 365 * 86_400_000;
  expect([await outcome(restart(), "the right words"), await outcome(restart(), "guess")]).toEqual(["right", "wrong"]);
});
