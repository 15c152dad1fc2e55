import type { Command } from "commander";
import {
  type DepositTarget,
  depositSteps,
  depositTargets,
  KEY_MAY_HAVE_LEAKED,
  NOT_SEARCHED,
  noGasNeeded,
  nothingFound,
  whyUnseen,
} from "../ipc/deposit.ts";
import { otherAccounts } from "../ipc/display.ts";
import type { FoundMoney, MoneySearch } from "../ipc/funding-methods.ts";
import { adviceOn, unseenOf } from "../ipc/outflow-words.ts";
import type { ReservesView } from "../ipc/reserve-methods.ts";
import type { BalanceView } from "../ipc/views.ts";
import { networkOf, onNetwork } from "../money/catalog.ts";
import { UserError } from "../system/errors.ts";
import { type OwnerCall, withOwner } from "./core-link.ts";
import { type JsonOption, print } from "./output.ts";

const TEST_ONLY =
  "Purser is on test money, so send nothing from an exchange yet. To use real USDC, run `purser wallet enable base`, or choose Add money in the app.";

/** A network's main token, and any other of which there is some. */
function describeBalances(balances: BalanceView[]): string[] {
  return [...Map.groupBy(balances, ({ network }) => network)].flatMap(([network, tokens]) =>
    tokens
      .filter(({ balance }, index) => index === 0 || Number(balance) > 0)
      .map(({ balance, symbol }) =>
        balance === null
          ? `The balance ${onNetwork(network)} cannot be read`
          : `${balance} ${symbol} ${onNetwork(network)}`,
      ),
  );
}

function describeTarget(target: DepositTarget): string[] {
  const { symbol, network, address, faucetUrl } = target;
  return [
    "",
    `To add money, send ${symbol} ${onNetwork(network)} to ${address}`,
    faucetUrl ? `  The faucet: ${faucetUrl}` : `  ${noGasNeeded(target)}`,
    ...depositSteps(target).flatMap(([source, steps]) => [
      `  ${source}:`,
      ...steps.map((step, index) => `    ${index + 1}. ${step}`),
    ]),
  ];
}

/** It is recommended for more than a few days' money, and never forced. */
function describeReserve({ address, reserve, networks }: ReservesView): string[] {
  if (address && reserve)
    return [
      "",
      `Better, send USDC ${onNetwork(reserve.network)} to the reserve, ${address}. Compare that with the address beside your phrase.`,
    ];
  return reserve || networks.length === 0
    ? []
    : [
        "",
        "For more than a few days' money, use `purser reserve create`: a stolen key then loses one allowance a day.",
      ];
}

function describeFound(money: FoundMoney): string[] {
  const { balance, symbol, network, retired } = money;
  const from = retired ? ` --from ${retired}` : "";
  const found = `Found ${balance} ${symbol} ${onNetwork(network)}. ${whyUnseen(money)}`;
  if (money.reserve) return [found];
  return [
    found,
    `  purser wallet withdraw${from} --network ${networkOf(network).slug} --token ${symbol} --amount all --to ADDRESS`,
  ];
}

function describeSearch(search: MoneySearch): string[] {
  const { found, unread } = search;
  const silent = unread.map(({ networkName }) => networkName).join(", ");
  return [
    "",
    ...(found.length > 0 ? found.flatMap(describeFound) : [nothingFound(search)]),
    ...(silent ? [`These did not answer, so money may still be there: ${silent}.`] : []),
    NOT_SEARCHED,
  ];
}

async function show(call: OwnerCall, options: JsonOption & { allNetworks?: boolean }): Promise<void> {
  const view = await call("checkWallet");
  if (!view.address)
    throw new UserError(
      "There is no wallet yet. Run `purser wallet create`, or set PURSER_KEY_FILE if you have a key file.",
    );
  // A person may have just sent money. A script that polls must not use up an endpoint's requests.
  const status = await call("status", { testOnly: false, readBalances: !options.json });
  const isAtRisk =
    status.problems.some(({ code }) => code === "unexplained_outflow") &&
    !(await call("withdrawals")).isAlarmAboutRetired;
  const deposit = isAtRisk ? [] : depositTargets({ status, catalog: (await call("state")).catalog });
  const reserves = await call("reserves", {});
  const search = options.allNetworks ? await call("findMoney") : undefined;
  const others = otherAccounts(status);
  const balances = status.balances.toSorted((a, b) => Number(a.test) - Number(b.test));
  const howToAdd = (): string[] => [
    ...deposit.flatMap(describeTarget),
    ...(isAtRisk
      ? [
          "",
          `${KEY_MAY_HAVE_LEAKED} Unless you sent it, ${adviceOn(unseenOf(status.unexplainedOutflows), "run `purser wallet replace`")} If you did, run \`purser clear-outflows\`.`,
        ]
      : describeReserve(reserves)),
    ...(status.test ? ["", TEST_ONLY] : []),
    "",
    "Sent it and can't see it? `purser wallet show --all-networks` looks on the other networks that Purser knows. Their public servers see the address.",
  ];
  print({ ...view, solanaAddress: others[0]?.[0], balances, deposit, search }, options, () => [
    `${view.address} (${view.source?.replace("_", " ")})`,
    ...others.map((other) => other.join(" on ")),
    ...(view.problem ? [view.problem] : []),
    ...describeBalances(balances),
    ...(search ? describeSearch(search) : howToAdd()),
  ]);
}

export function addShow(wallet: Command): void {
  wallet
    .command("show")
    .description("the wallet's address and balances, and how to add money")
    .option(
      "--all-networks",
      "look for money on the networks that are not enabled, and in retired wallets and past reserves",
    )
    .option("--json", "print JSON")
    .action((options) => withOwner((call) => show(call, options)));
}
