import type { Command } from "commander";
import { dollars } from "../ipc/display.ts";
import type { ReservesView, ReserveTransferView } from "../ipc/reserve-methods.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { addMoving, agree, goOn, type OwnerOptions } from "./agree.ts";
import { type OwnerCall, withOwner } from "./core-link.ts";
import { confirm, EXIT, type JsonOption, print, warn } from "./output.ts";
import { askPhrase, type PhraseOption, requireTerminal, showPhrase, withPhraseOption } from "./phrase.ts";
import { pickRelayers } from "./relayers.ts";
import { describeAll, describeHeldUp, describeTransfer, followHome, SEE_STATE, waitFor } from "./reserve-progress.ts";

type Options = OwnerOptions & PhraseOption;

/** Before the owner is asked for anything. */
async function refuseAfterAlarm(call: OwnerCall): Promise<void> {
  const { whyNoPhrase } = await call("reserves", {});
  if (whyNoPhrase) throw new UserError(whyNoPhrase);
}

function create(given: Options & { allowance?: string; home?: string; network?: string }): Promise<void> {
  if (given.phraseFile === undefined) requireTerminal();
  return withOwner(async (call) => {
    const options = await pickRelayers(call, given);
    const { home, network, phraseFile } = options;
    const allowance = options.allowance ?? String((await call("state")).status.day.capUsd);
    const plan = await call("planReserve", { allowance, home, network, hasPhrase: phraseFile !== undefined });
    const lines = [
      `Network:   ${plan.networkName} (${plan.test ? "test" : "real"} money)`,
      `Allowance: ${plan.allowance} a day for ${plan.days} days, to ${plan.wallet}`,
      `Home:      ${plan.home ? `${plan.home}, which must be your own wallet on another device, not an exchange` : "none"}`,
      ...plan.warnings,
    ];
    const passphrase = await agree(call, options, lines, "Make it? Only a new phrase can lower this or change home.");
    if (passphrase === undefined) return;
    await call("checkPassphrase", { passphrase });
    const latest = async (): Promise<string | undefined> => (await call("reserves", {})).reserve?.address;
    const before = await latest();
    const make = async (): Promise<ReservesView> => {
      if (plan.phrase) await showPhrase(plan.phrase);
      const phrase = await askPhrase(options, "Type the words from your copy, on one line");
      try {
        return await call("createReserve", { planId: plan.planId, phrase, passphrase });
      } catch (error) {
        if (!plan.phrase) throw error;
        warn(messageOf(error));
        if (await confirm("See the words, and try again?")) return make();
        // A core that has stopped may have made it first.
        if ((await latest().catch(() => null)) === before)
          throw new UserError("No reserve was made. Those words will not be used: the next try shows new ones.");
        throw new UserError(`Keep the phrase until you know that no reserve was made. ${SEE_STATE}`);
      }
    };
    print(await make(), options, (view) => [
      ...describeAll(view),
      "Write this address beside the phrase, and compare the two before each deposit.",
      "Save a new recovery file: `purser backup FILE --with-keys`.",
      ...(phraseFile === undefined
        ? []
        : ["Move the phrase's file off this machine now: whoever reads it has the reserve."]),
    ]);
  });
}

function renew(given: Options & { allowance?: string }): Promise<void> {
  return withOwner(async (call) => {
    await refuseAfterAlarm(call);
    const options = await pickRelayers(call, given);
    const { reserve } = await call("reserves", {});
    if (reserve?.state !== "open") throw new UserError("There is no reserve to renew.");
    const { allowance } = options;
    const lines = [`Allowance: ${allowance ?? reserve.allowanceUsd} dollars a day, for two years from today`];
    const passphrase = await agree(call, options, lines, "Sign these draws? They cannot be cancelled.");
    if (passphrase === undefined) return;
    await call("checkPassphrase", { passphrase });
    const phrase = await askPhrase(options, "The reserve's phrase");
    print(await call("renewReserve", { phrase, allowance, passphrase }), options, describeAll);
  });
}

function sendHome(given: Options): Promise<void> {
  return withOwner(async (call) => {
    const options = await pickRelayers(call, given);
    const { reserve, past } = await call("reserves", { read: true });
    const withMoney = past.filter(({ balanceUsd }) => (balanceUsd ?? 0) >= 0.01);
    const all = [...(reserve ? [reserve] : []), ...withMoney];
    const chosen = all.filter(({ home }) => home !== null);
    if (chosen.length === 0)
      throw new UserError(
        all.length > 0
          ? "The reserve has no home address. Open its phrase in a wallet app on another device."
          : "No reserve here holds money. On a new machine, restore the recovery file first.",
      );
    const lines = chosen.map(
      ({ balanceUsd, networkName, home }) =>
        `${balanceUsd === null ? "All" : dollars(balanceUsd)} on ${networkName} to ${home}`,
    );
    if (!(await goOn(options, lines, "Send it home? This reserve is never used again.", "Nothing was sent."))) return;
    for (const { address } of chosen) await call("sendReserveHome", { address });

    const { view, lines: result } = await followHome(call, chosen);
    print(view, options, () => result);
  });
}

function withdraw(given: Options & { to: string; amount: string; network?: string }): Promise<void> {
  return withOwner(async (call) => {
    await refuseAfterAlarm(call);
    const options = await pickRelayers(call, given);
    const { to, amount, network } = options;
    const phrase = await askPhrase(options, "The reserve's phrase");
    const plan = await call("planReserveWithdrawal", { phrase, to, amount, network });
    const lines = [
      `From:    ${plan.from}`,
      `To:      ${plan.to}`,
      `Amount:  ${plan.amount}`,
      `Network: ${plan.networkName} (${plan.test ? "test" : "real"} money)`,
      ...plan.warnings,
    ];
    const passphrase = await agree(call, options, lines, "Withdraw it? This cannot be taken back.");
    if (passphrase === undefined) return;
    const { id } = await call("withdrawFromReserve", { planId: plan.planId, passphrase });
    const own = ({ transfers }: ReservesView): ReserveTransferView =>
      transfers.find((one) => one.id === id) as ReserveTransferView;
    const isOver = ({ state }: ReserveTransferView): boolean => state === "settled" || state === "lapsed";
    const result = own(await waitFor(call, (view) => isOver(own(view)) || own(view).problem !== null));
    print(result, options, () => [
      describeTransfer(result),
      ...describeHeldUp([result]),
      ...(isOver(result) ? [] : [`It can be sent for ten minutes, and Purser keeps trying. ${SEE_STATE}`]),
      ...(result.state === "settled" && amount.trim().toLowerCase() === "all"
        ? ["Delete the reserve's address wherever it is saved: a deposit would revive its draws."]
        : []),
    ]);
    if (result.state !== "settled") process.exitCode = isOver(result) ? EXIT.failed : EXIT.waiting;
  });
}

export function addReserve(program: Command): void {
  const reserve = program
    .command("reserve")
    .description("keep savings at an address whose key is not here, and draw one allowance a day");
  withPhraseOption(
    addMoving(reserve, "create", "make a reserve"),
    "for scripts: read a new, unused phrase from this file",
  )
    .option("--allowance <usd>", "the most that can be drawn in a UTC day; the daily cap by default")
    .option("--home <address>", "your own wallet on another device, to which `reserve home` can send it all")
    .option("--network <network>", "such as base, if several are enabled")
    .action(create);
  reserve
    .command("show")
    .description("show the reserve, today's draw and the days that are left")
    .option("--json", "print JSON")
    .action(async (options: JsonOption) =>
      print(await withOwner((call) => call("reserves", { read: true })), options, describeAll),
    );
  addMoving(reserve, "home", "send the whole reserve to its home address; it needs no phrase or passphrase").action(
    sendHome,
  );
  withPhraseOption(addMoving(reserve, "withdraw", "send money from the reserve with its phrase, on any machine"))
    .requiredOption("--to <address>", "where it goes")
    .requiredOption("--amount <amount>", 'in whole tokens, like 12.50, or "all"')
    .option("--network <network>", "such as base, on a machine that does not know the reserve")
    .action(withdraw);
  withPhraseOption(addMoving(reserve, "renew", "sign two more years of draws with the phrase"))
    .option("--allowance <usd>", "raise the allowance to this")
    .action(renew);
}
