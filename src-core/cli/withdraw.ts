import { resolve } from "node:path";
import type { Command } from "commander";
import { CORE_GONE } from "../ipc/lines.ts";
import type {
  MoveView,
  RetiredWalletView,
  WithdrawalRequest,
  WithdrawalsView,
  WithdrawalView,
} from "../ipc/withdrawal-methods.ts";
import { onNetwork } from "../money/catalog.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { addMoving, agree, type OwnerOptions } from "./agree.ts";
import { type OwnerCall, withOwner } from "./core-link.ts";
import { EXIT, type JsonOption, print, say, time, warn } from "./output.ts";
import { addRelayerCommand, describeObstacle, pickRelayers, relayerHint } from "./relayers.ts";
import { followLeftReserve } from "./reserve-progress.ts";
import { waitForChain } from "./wait-for-chain.ts";

const LEFT_BEHIND = "Until the money has moved, agents cannot spend it, and whoever has the old key can.";
const ADD_RELAYER = "run: purser wallet relayers";
const SEE_LIST = "`purser wallet withdrawals` shows where it stands.";

function describeMove({ amount, networkName, test, held, fee }: MoveView): string[] {
  return [
    `Amount:  ${amount}`,
    `Network: ${networkName} (${test ? "test" : "real"} money)`,
    ...(held ? [`Held:    ${held}, for open payments`] : []),
    `Gas:     ${fee ?? "The wallet has too little, so this cannot move yet."}`,
  ];
}

function describeWithdrawal({ ts, amount, network, to, state, txHash, problem }: WithdrawalView): string[] {
  const standing = state === "settled" || state === "failed" ? state : "under way";
  return [
    `${time(ts)}  ${amount} ${onNetwork(network)} to ${to}: ${standing}`,
    ...[txHash && `Transaction ${txHash}`, problem].flatMap((line) => (line ? `  ${line}` : [])),
  ];
}

function describeRetired({ address, keyFile, state, waitsFor }: RetiredWalletView): string[] {
  const standing = { moving: "its money is being moved", waiting: "it still holds money", empty: "it was emptied" };
  return [
    `${address} is retired, and ${standing[state]}. Its key is in ${keyFile ?? "the keychain"}.`,
    ...waitsFor.map((line) => `  ${line}`),
  ];
}

function describeAll({ withdrawals, retired }: WithdrawalsView): string[] {
  const lines = [...retired.flatMap(describeRetired), ...withdrawals.flatMap(describeWithdrawal)];
  return lines.length > 0 ? lines : ["There have been no withdrawals."];
}

function relayNetworkOf({ withdrawals, retired }: WithdrawalsView): string | null {
  return [...withdrawals, ...retired].find(({ relayOn }) => relayOn !== null)?.relayOn ?? null;
}

/** A core that stops before it answers may have done what was confirmed. */
function ifCoreStopped(whatMayBe: string): (error: unknown) => never {
  return (error) => {
    if (messageOf(error) !== CORE_GONE) throw error;
    throw new UserError(`The core stopped, and ${whatMayBe} Before you repeat it: ${SEE_LIST}`);
  };
}

function waitFor(call: OwnerCall, isOver: (view: WithdrawalsView) => boolean): Promise<WithdrawalsView> {
  const ifCoreStops = `The core stopped. This is in its ledger and the next core goes on with it, so do not repeat it. ${SEE_LIST}`;
  return waitForChain(() => call("withdrawals"), isOver, ifCoreStops);
}

function withdraw({ to, amount, network, token, from, ...given }: WithdrawalRequest & OwnerOptions): Promise<void> {
  return withOwner(async (call) => {
    const options = await pickRelayers(call, given);
    const plan = await call("planWithdrawal", { to, amount, network, token, from });
    if (plan.obstacle) throw new UserError((await describeObstacle(call, plan.obstacle, "add --relayer")).join("\n"));
    const lines = [`From:    ${plan.from}`, `To:      ${plan.to}`, ...describeMove(plan), ...plan.warnings];
    const passphrase = await agree(call, options, lines, "Withdraw it? This cannot be taken back.");
    if (passphrase === undefined) return;
    const { id } = await call("withdraw", { planId: plan.planId, passphrase }).catch(
      ifCoreStopped("the withdrawal may be in its ledger."),
    );
    const own = ({ withdrawals }: WithdrawalsView): WithdrawalView =>
      withdrawals.find((one) => one.id === id) as WithdrawalView;
    const result = own(await waitFor(call, (view) => own(view).state === "settled" || own(view).problem !== null));
    const isOpen = result.state !== "settled" && result.state !== "failed";
    const hint = await relayerHint(call, result.relayOn, ADD_RELAYER);
    print(result, options, () => [
      ...describeWithdrawal(result),
      ...hint,
      ...(isOpen ? [`Purser keeps trying, so do not repeat it. ${SEE_LIST}`] : []),
    ]);
    if (result.state !== "settled") process.exitCode = isOpen ? EXIT.waiting : EXIT.failed;
  });
}

function replace(given: OwnerOptions & { keyFile?: string }): Promise<void> {
  return withOwner(async (call) => {
    const options = await pickRelayers(call, given);
    const plan = await call("planReplacement", { keyFile: options.keyFile && resolve(options.keyFile) });
    const keptIn = plan.keyFile ?? "the keychain";
    const lines = [
      `Retire:  ${plan.from}`,
      `New:     ${plan.to}, with its key in ${keptIn}`,
      ...(plan.moves.length > 0 ? plan.moves.flatMap(describeMove) : ["No money was found to move."]),
      ...plan.warnings,
      // With --yes nobody can act on it here, and the result says it.
      ...(plan.obstacle && !options.yes
        ? [LEFT_BEHIND, ...(await describeObstacle(call, plan.obstacle, "answer no, and add --relayer"))]
        : []),
    ];
    const passphrase = await agree(call, options, lines, "Replace the wallet? The old key never pays again.");
    if (passphrase === undefined) return;
    const { reserve } = await call("reserves", {});
    await call("replaceWallet", { planId: plan.planId, passphrase }).catch(
      ifCoreStopped(
        `the wallet may have been replaced. Keep ${plan.keyFile ?? "the keychain's entries"}: the money may go to that key.`,
      ),
    );
    const backUp = "No backup has its key yet. Save a new recovery file: `purser backup FILE --with-keys`.";
    (options.json ? warn : say)(`The wallet is now ${plan.to}. ${backUp}`);

    const own = ({ withdrawals, retired }: WithdrawalsView): WithdrawalsView => {
      const old = retired.find(({ address }) => address === plan.from) as RetiredWalletView;
      return {
        retired: [old],
        withdrawals: withdrawals.filter(({ cause, ts }) => cause === "replacement" && ts >= old.ts),
      };
    };
    const isOver = ({ retired, withdrawals }: WithdrawalsView): boolean =>
      retired[0]?.state !== "moving" ||
      withdrawals.some(({ state, problem }) => state !== "failed" && problem !== null);
    const result = own(await waitFor(call, (view) => isOver(own(view))));
    const ofReserve = await followLeftReserve(call, reserve);
    const isEmpty = result.retired[0]?.state === "empty";
    const hint = await relayerHint(call, relayNetworkOf(result), ADD_RELAYER);
    print({ address: plan.to, keyFile: plan.keyFile, ...result }, options, () => [
      ...describeAll(result),
      ...hint,
      ...(isEmpty ? [] : [`Purser moves the rest by itself. ${SEE_LIST}`]),
      ...ofReserve,
    ]);
    if (!isEmpty) process.exitCode = EXIT.waiting;
  });
}

export function addWithdrawing(wallet: Command): void {
  addMoving(wallet, "withdraw", "send money from the wallet to an address")
    .requiredOption("--to <address>", "where it goes")
    .requiredOption("--amount <amount>", 'in whole tokens, like 12.50, or "all"')
    .option("--network <network>", "such as base, if the wallet has money on several, or on one that is not enabled")
    .option("--token <symbol>", "if the wallet holds several")
    .option("--from <address>", "take it from this retired wallet")
    .action(withdraw);
  addMoving(wallet, "replace", "move the money to a new key, and retire the old one")
    .option("--key-file <file>", "keep the new key in this new file, not in the keychain")
    .action(replace);
  wallet
    .command("withdrawals")
    .description("list withdrawals and retired wallets")
    .option("--json", "print JSON")
    .action((options: JsonOption) =>
      withOwner(async (call) => {
        const view = await call("withdrawals");
        const hint = await relayerHint(call, relayNetworkOf(view), ADD_RELAYER);
        print(view, options, () => [...describeAll(view), ...hint]);
      }),
    );
  addRelayerCommand(wallet);
}
