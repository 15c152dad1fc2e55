import { formatUnits } from "viem";
import type { FoundMoney, MoneySearch } from "../../ipc/funding-methods.ts";
import { noteMoneyFound } from "../../ledger/known-money.ts";
import { type Address, NETWORKS, type Network, usesSecondKey } from "../../money/catalog.ts";
import { toUsd } from "../../money/usd.ts";
import { worthOf } from "../../rails/funds.ts";
import { show } from "../../reserve/checks.ts";
import { messageOf, UserError } from "../../system/errors.ts";
import { MAX_SEARCHED_RETIRED_WALLETS } from "../../system/limits.ts";
import type { Core } from "../core.ts";

async function moneyOf(core: Core, owner: Address, { id, name, test }: Network): Promise<FoundMoney[]> {
  const account = core.wallet.accountOn(id, owner) as Address;
  const tokens = core.tokens().filter(({ network }) => network === id);
  const balances = await core.railOn(id).balances(id, account, tokens);
  // Replacing the wallet then moves it too.
  if (balances.some((ofToken) => ofToken?.balance)) noteMoneyFound(core.ledger, id, account);
  const reserve = core.ledger.reserves.get(owner);
  const replacement = core.ledger.withdrawals.replacementOf(owner);
  return tokens.flatMap((token, index) => {
    const { balance, assetsPerShare = null } = balances[index] ?? {};
    const isInPlace =
      reserve?.state === "open" && reserve.token.network === id && reserve.token.address === token.address;
    if (!balance || isInPlace) return [];
    const worth = worthOf(token, balance, assetsPerShare);
    return {
      network: id,
      networkName: name,
      test,
      symbol: token.symbol,
      balance: formatUnits(balance, token.decimals),
      balanceUsd: worth === undefined ? null : toUsd(worth),
      retired: replacement ? core.wallet.describeRetired(replacement).address : null,
      ...(reserve && { reserve: show(id, owner) }),
    };
  });
}

/** Looks where a deposit goes astray: on a network that is not enabled, or at an old address that an exchange has saved. */
export async function findMoney(core: Core): Promise<MoneySearch> {
  const { wallet, ledger, moving } = core;
  if (wallet.address === null) throw new UserError(wallet.missing.message);
  // A Solana account is known once the key has been read.
  if (!wallet.ready()) await wallet.unlock();
  const enabled = moving.enabledNetworks();
  const retired = ledger.withdrawals
    .replacements()
    .toSorted((a, b) => b.at - a.at)
    .slice(0, MAX_SEARCHED_RETIRED_WALLETS)
    .map((replacement) => replacement.retired);
  const search: MoneySearch = { found: [], searched: [], unread: [] };

  async function searchOn(network: Network): Promise<void> {
    const wallets = enabled.includes(network.id) ? retired : [wallet.address as Address, ...retired];
    const reserves = usesSecondKey(network.id) ? [] : ledger.reserves.all().map(({ address }) => address);
    const owners = [...wallets.filter((owner) => wallet.accountOn(network.id, owner)), ...reserves];
    if (owners.length === 0) return;
    try {
      // In turn, since public endpoints limit the rate of requests.
      for (const owner of owners) search.found.push(...(await moneyOf(core, owner, network)));
      search.searched.push(network.name);
    } catch (error) {
      search.unread.push({ networkName: network.name, problem: messageOf(error) });
    }
  }

  await Promise.all([...NETWORKS.map(searchOn), core.reserving.read()]);
  return {
    found: search.found.sort((a, b) => Number(a.test) - Number(b.test) || (b.balanceUsd ?? 0) - (a.balanceUsd ?? 0)),
    searched: search.searched.sort(),
    unread: search.unread.sort((a, b) => a.networkName.localeCompare(b.networkName)),
  };
}
