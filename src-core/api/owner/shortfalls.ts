import type { Shortfall } from "../../ipc/funding-methods.ts";
import { hasBoughtSince, refusalsSince } from "../../ledger/setbacks.ts";
import { networkOf } from "../../money/catalog.ts";
import { toUsd } from "../../money/usd.ts";
import type { Receipt } from "../../payment/receipt.ts";
import { currentBalance } from "../../rails/funds.ts";
import { SHORTFALL_SHOWN_MS } from "../../system/limits.ts";
import type { Core } from "../core.ts";
import { viewOn } from "../views/chain-problems.ts";

const DISMISSED = "dismissed shortfalls";

export function dismissShortfalls({ ledger, changes, clock }: Core): void {
  ledger.transaction(() => ledger.settings.set(DISMISSED, String(clock.now())));
  changes.emit("change");
}

function shortfallOf(core: Core, refusal: Receipt): Shortfall[] {
  const { agent, host, test, quote } = refusal;
  const token = core.tokens().find(({ network, address }) => network === quote?.network && address === quote.asset);
  if (!quote || !token || !core.moving.enabledNetworks().includes(token.network)) return [];
  const { network, symbol } = token;
  const account = core.wallet.accountOn(network);
  const balance = currentBalance(token, viewOn(core, network))?.balance;
  if (!account || balance == null) return [];
  const needed = BigInt(quote.amountAtomic) + BigInt(quote.maxFeeAtomic ?? 0);
  const drawable = core.reserving.drawable(token, account)?.amountAtomic ?? 0n;
  // The agent may have paid since with another token that the merchant takes.
  if (
    balance + drawable - core.ledger.held("token", token, account) >= needed ||
    hasBoughtSince(core.ledger.sql, refusal)
  )
    return [];
  const priceUsd = toUsd(quote.priceMicroUsd);
  return [{ network, networkName: networkOf(network).name, test, symbol, agent, host, priceUsd }];
}

/** Newest first. They are read from the ledger, so one that came while no tray was open shows too. */
export function shortfallsOf(core: Core): Shortfall[] {
  const dismissedAt = Number(core.ledger.settings.get(DISMISSED) ?? 0);
  const since = Math.max(core.clock.now() - SHORTFALL_SHOWN_MS, dismissedAt + 1);
  return refusalsSince(core.ledger.sql, since, "insufficient_funds").flatMap((refusal) => shortfallOf(core, refusal));
}
