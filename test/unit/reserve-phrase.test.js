import { verifyTypedData } from "viem";
import { english, generateMnemonic, mnemonicToAccount } from "viem/accounts";
import { expect, test, vi } from "vitest";
import { reservesView } from "../../src-core/api/views/reserve-view.ts";
import { brakeOf, dayOf, drawsOn } from "../../src-core/payment/reserve.ts";
import { signTransfer } from "../../src-core/rails/evm/eip3009.ts";
import { planReserve, renew } from "../../src-core/reserve/making.ts";
import { signatureOf, signPart } from "../../src-core/reserve/signatures.ts";
import { planWithdrawal } from "../../src-core/reserve/withdrawing.ts";
import { signFor } from "../../src-core/wallet/gate.ts";
import { openPhrase, readPhrase } from "../../src-core/wallet/phrase.ts";
import { PAYEE, PAYER } from "./in-memory-core.js";
import { CENT, createReserveCore, HOME, USDC } from "./reserve-core.js";

/** From BIP-39's own test vectors. */
const PHRASE = "ozone drill grab fiber curtain grace pudding thank cruise elder eight picnic";
const WORDS = PHRASE.split(" ");
const ADDRESS = mnemonicToAccount(PHRASE).address.toLowerCase();
const DAY = 86_400_000;

async function make(core, phrase = PHRASE, request = {}) {
  const plan = await planReserve(core.reserving, { allowance: "0.50", home: HOME, hasPhrase: true, ...request });
  return plan.create(phrase);
}

async function funded() {
  const core = createReserveCore();
  await make(core);
  core.token.balances[ADDRESS] = 1000n * CENT;
  core.withdraw = async (amount) =>
    (await planWithdrawal(core.reserving, { phrase: PHRASE, to: PAYEE, amount })).carryOut();
  return core;
}

test.each([
  ["capitals and spacing", `\ufeff  ${PHRASE.toUpperCase().replaceAll(" ", "\u00a0\t")}\r\n`],
  ["commas and quotes", JSON.stringify(WORDS)],
  ["numbers", WORDS.map((word, index) => `${index + 1}.${word}`).join(" ")],
  [
    "two numbered columns",
    WORDS.slice(0, 6)
      .map((word, index) => `${index + 1}) ${word}  ${index + 7}) ${WORDS[index + 6]}`)
      .join("\n"),
  ],
])("a phrase with %s is read", (_, text) => {
  expect(readPhrase(text)).toBe(PHRASE);
});

test.each([
  [
    "two words swapped",
    [WORDS[1], WORDS[0], ...WORDS.slice(2)],
    "The phrase fails its checksum, so a word is wrong or out of order. Compare it with your copy.",
  ],
  ["a misspelt word", WORDS.with(3, "fibre"), "Word 4 is not one that a phrase can have. Check its spelling."],
  ["a word missing", WORDS.slice(1), "A reserve's phrase has 12 words, and this has 11."],
])("a phrase with %s is refused, and none of it is repeated", (_, words, message) => {
  expect(() => readPhrase(words.join(" "))).toThrow(expect.objectContaining({ message }));
});

test("each stored signature is the phrase's first account's, for its own day and amount", async () => {
  const reserve = await make(createReserveCore());
  const days = [reserve.firstDay, reserve.firstDay + 729].flatMap((day) => drawsOn(reserve, day));
  expect(days.slice(0, 5).map(({ amountAtomic }) => amountAtomic)).toEqual([
    "500000",
    "250000",
    "125000",
    "31250",
    "10000",
  ]);
  for (const terms of [...days, ...brakeOf(reserve).slice(-2)]) {
    const check = (typed) => verifyTypedData({ ...typed, address: ADDRESS, signature: signatureOf(reserve, terms) });
    expect((await signTransfer(USDC, { ...terms, from: ADDRESS }, check)).signature).toBe(true);
  }
});

test("the reserve's key signs only what the owner agreed to", async () => {
  const core = createReserveCore();
  const { signatures: _, ...terms } = await make(core);
  const [signer, day] = [await openPhrase(PHRASE), terms.firstDay];
  const [draw] = drawsOn(terms, day);
  const sign = (changes, part = { day, size: 0 }) =>
    signPart(core.reserving.deps, signer, part, USDC, { ...draw, ...changes });
  await expect(sign({})).rejects.toThrow(/no such transfer/);
  core.ledger.noteReserve({ type: "agreed", terms });
  await expect(sign({})).resolves.toMatch(/^0x/);
  await expect(sign({ to: PAYEE })).rejects.toThrow(/another payee/);
  await expect(sign({ amountAtomic: "500001" })).rejects.toThrow(/another amount/);
  await expect(sign({ validBefore: draw.validBefore + 1 })).rejects.toThrow(/another expiry/);
  await expect(sign({ nonce: drawsOn(terms, day + 1)[0].nonce })).rejects.toThrow(/another nonce/);
  await expect(sign({}, { withdrawal: draw.nonce })).rejects.toThrow(/no such transfer/);
  await expect(signFor({ kind: "payment", id: "any" }, signer, core)("text")).rejects.toThrow(/only the reserve's/);
});

test("no address is shown before its draws are stored, and the same command then finishes the job", async () => {
  const core = createReserveCore();
  const note = core.ledger.noteReserve.bind(core.ledger);
  const failing = vi.spyOn(core.ledger, "noteReserve").mockImplementation((event) => {
    note(event);
    if (event.type === "signed") throw new Error("killed");
  });
  await expect(make(core)).rejects.toThrow("killed");
  failing.mockRestore();
  core.start();
  expect(reservesView(core)).toMatchObject({ address: null, reserve: null, past: [] });
  const made = await make(core);
  expect(await make(core)).toBe(made);
  expect(reservesView(core).address.toLowerCase()).toBe(ADDRESS);
});

test("no address is shown while a power cut could still lose its draws", async () => {
  const core = createReserveCore();
  const shown = [];
  core.ledger.durable = async () => void shown.push(JSON.stringify(reservesView(core)).toLowerCase().includes(ADDRESS));
  await make(core);
  expect(shown).toEqual([false]);
});

test("a phrase whose reserve was used up elsewhere is refused, though it shows no balance", async () => {
  const core = createReserveCore();
  core.token.balances[ADDRESS] = 50n * CENT;
  core.takeDraw(ADDRESS);
  core.now += 30 * DAY;
  await expect(make(core)).rejects.toThrow(/used before/);
});

test("a new reserve's draws start tomorrow if today's was taken", async () => {
  const core = await funded();
  core.takeDraw(ADDRESS);
  await core.withdraw("all");
  await core.pass(15);
  const next = await make(core, generateMnemonic(english), { allowance: "0.25" });
  expect(next.firstDay).toBe(dayOf(core.token.seconds()) + 1);
  expect(reservesView(core).past).toMatchObject([{ state: "emptied" }]);
});

test("a renewal that raises the allowance gives no second draw that day, and none can lower it", async () => {
  const core = await funded();
  core.takeDraw(ADDRESS);
  await renew(core.reserving, PHRASE, "1");
  expect(reservesView(core).reserve).toMatchObject({ allowanceUsd: 1, drawableUsd: 0, daysLeft: 730 });
  await expect(renew(core.reserving, PHRASE, "0.99")).rejects.toThrow(/cannot be cancelled/);
  await expect(renew(core.reserving, generateMnemonic(english))).rejects.toThrow(/not this reserve's/);
});

test("a withdrawal of everything is signed again when a draw gets in first", async () => {
  const core = await funded();
  core.relay = (authorization) => void (core.takeDraw(ADDRESS) || core.token.send(authorization));
  await core.withdraw("all");
  await core.pass(15);
  expect([ADDRESS, PAYER, PAYEE].map(core.token.of)).toEqual([0n, 50n * CENT, 950n * CENT]);
  expect(core.reserving.keepers[0].withdrawal).toBeUndefined();
});

test("a withdrawal that is repeated after a crash goes once, even if a relayer kept the first", async () => {
  const core = await funded();
  const send = core.relay;
  core.relay = () => new Promise(() => {});
  await core.withdraw("3");
  await core.pass(1);
  core.start();
  core.relay = send;
  await core.withdraw("3");
  await core.pass(15);
  core.token.send(core.handed[0]);
  expect(core.token.of(PAYEE)).toBe(300n * CENT);
  expect(reservesView(core).reserve.state).toBe("open");
});

test("after an alarm the phrase is never taken, even once the alarm has been marked as seen", async () => {
  const core = await funded();
  core.ledger.append({ kind: "outflow", id: "theft", ts: core.now, from: PAYER });
  await expect(make(core, generateMnemonic(english))).rejects.toThrow(/alarm first/);
  core.ledger.markOutflowsSeen();
  await expect(core.withdraw("all")).rejects.toThrow(/another device/);
  await expect(renew(core.reserving, PHRASE)).rejects.toThrow(/another device/);
});
