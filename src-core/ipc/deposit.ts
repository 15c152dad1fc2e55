import type { FoundMoney, MoneySearch } from "./funding-methods.ts";
import type { OwnerState } from "./owner-methods.ts";
import type { MoneyKind } from "./statement-methods.ts";

/** Where to send money and how, in the same words in the app and on the command line. */

export interface DepositTarget extends MoneyKind {
  address: string;
  faucetUrl: string | null;
}

/** One for each enabled network on which the wallet has an account, with that network's main token. Real money first. */
export function depositTargets({ status, catalog }: Pick<OwnerState, "status" | "catalog">): DepositTarget[] {
  const targets = status.networks.flatMap(({ id: network, name: networkName, test, address }) => {
    const symbol = status.balances.find((balance) => balance.network === network)?.symbol;
    const faucetUrl = catalog.find(({ id }) => id === network)?.faucetUrl ?? null;
    return address && symbol ? { network, networkName, test, symbol, address, faucetUrl } : [];
  });
  return targets.sort((a, b) => Number(a.test) - Number(b.test));
}

export type DepositSource = "From an exchange" | "From a wallet app" | "From the faucet";

/** Exchanges hold no test money, and faucets no real money. */
export function depositSteps(target: DepositTarget): [source: DepositSource, steps: string[]][] {
  const { symbol, networkName, test, faucetUrl } = target;
  const app = [
    `Open ${symbol} on ${networkName} in the app, and choose Send.`,
    "Scan or paste the address, and compare it with the one here.",
    `Send it. If your ${symbol} is on another network, first use the app's swap or bridge to move it to ${networkName}.`,
  ];
  const exchange = [
    `Choose Send or Withdraw, and then ${symbol}.`,
    `Set the network to ${networkName}. The exchange may suggest another.`,
    "Paste the address, with no memo. The first time, send a small amount.",
  ];
  const faucet = [
    `Open Circle's faucet, and choose ${symbol} on ${networkName}.`,
    "Paste the address, and ask for the money. It is free, and worth nothing.",
  ];
  if (test) return [faucetUrl ? ["From the faucet", faucet] : ["From a wallet app", app]];
  return [
    ["From an exchange", exchange],
    ["From a wallet app", app],
  ];
}

export function noGasNeeded({ symbol, address }: DepositTarget): string {
  return `Send only ${symbol}. Paying takes no ${address.startsWith("0x") ? "ETH" : "SOL"}.`;
}

/** Why the wallet's own balance leaves it out. */
export function whyUnseen({ reserve, retired, networkName }: FoundMoney): string {
  if (reserve)
    return `It is at the reserve ${reserve}, where Purser does not draw on it. Open that reserve's phrase in a wallet app on another device to move it.`;
  return retired
    ? `It is in the retired wallet ${retired}. Delete that address wherever you saved it.`
    : `${networkName} is not enabled, so agents cannot spend it. Withdrawing it does not change that.`;
}

/** For a search with no result. A network that gave no answer is never said to be empty. */
export function nothingFound({ searched }: MoneySearch): string {
  if (searched.length === 0) return "No other network could be read. Check this computer's connection.";
  const where = searched.length === 1 ? searched[0] : `the ${searched.length} networks that answered`;
  return `Nothing was found on ${where}. An exchange may hold a withdrawal back, so see whether it says that the money has left.`;
}

export const NOT_SEARCHED =
  "Purser sees only the dollar tokens and networks that it knows. To reach anything else at this address, such as ETH or USDT, import the wallet's key into a wallet app.";

export const KEY_MAY_HAVE_LEAKED =
  "Send nothing yet. Money left without a receipt, so a thief may have a key and take what you add.";
