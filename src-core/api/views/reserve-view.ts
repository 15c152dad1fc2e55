import type { ReservesView, ReserveTransferView, ReserveView } from "../../ipc/reserve-methods.ts";
import { openRestoration } from "../../ledger/restoration.ts";
import { networkOf, type Token } from "../../money/catalog.ts";
import { formatToken, ONE_DOLLAR, toUsd, valueInMicroUsd } from "../../money/usd.ts";
import { allowanceOf, type Reserve, type ReserveEvent, type ReserveTransfer } from "../../payment/reserve.ts";
import { reserveTokenOn, show, whyNoPhrase } from "../../reserve/checks.ts";
import { railFor } from "../../reserve/deps.ts";
import { isTakenToday } from "../../reserve/drawing.ts";
import { leavingWarnings } from "../../reserve/leaving.ts";
import { canGoHome, daysLeft, isExposed, warningsOf } from "../../reserve/warnings.ts";
import { utcDay } from "../../system/clock.ts";
import { inert } from "../../system/inert.ts";
import { DAY, MAX_LISTED_WITHDRAWALS } from "../../system/limits.ts";
import type { Core } from "../core.ts";

type Parts = Pick<Core, "reserving">;

export const NO_RESERVES: ReservesView = {
  address: null,
  reserve: null,
  past: [],
  transfers: [],
  warnings: [],
  whyNoPhrase: null,
  ifLeft: [],
  networks: [],
};

function dollars(amountAtomic: bigint, { decimals }: Token): number {
  return toUsd(valueInMicroUsd(amountAtomic, decimals, ONE_DOLLAR));
}

/** What today's draw can still add to the wallet. Undefined where no reserve pays it in this token. */
export function drawableUsd({ reserving }: Parts, token: Token): number | undefined {
  const drawable = reserving.drawable(token, reserving.deps.wallet.address ?? "");
  return drawable && dollars(drawable.amountAtomic, token);
}

function reserveView({ reserving }: Parts, reserve: Reserve): ReserveView {
  const { address, state, token, wallet, home, firstDay, days } = reserve;
  const keeper = reserving.keeperOf(reserve);
  const { id: network, name: networkName, test } = networkOf(token.network);
  return {
    address: show(network, address),
    state,
    network,
    networkName,
    test,
    wallet: show(network, wallet),
    home: home && show(network, home),
    canGoHome: canGoHome(reserve, keeper),
    allowanceUsd: dollars(allowanceOf(reserve), token),
    balanceUsd: keeper.reading && dollars(keeper.reading.balance, token),
    drawnToday: keeper.reading !== null && isTakenToday(keeper.reading),
    drawableUsd: (state === "open" && drawableUsd({ reserving }, token)) || 0,
    daysLeft: daysLeft(reserving.deps, reserve, keeper),
    lastDay: utcDay((firstDay + days - 1) * DAY),
  };
}

function problemOf({ reserving }: Parts, transfer: ReserveTransfer): string | null {
  const keeper = reserving.keeperOf({ address: transfer.from, token: transfer.token });
  if (transfer.kind === "withdrawal" && !keeper.signed(transfer))
    return "The core has restarted, and no longer has it. Repeat it: only one of the two can go.";
  if (transfer.kind === "withdrawal" && (keeper.reading?.balance ?? Infinity) < BigInt(transfer.amountAtomic))
    return keeper.withdrawal?.lower && !keeper.isEmpty
      ? null
      : "The reserve now holds less. Repeat it for what is left.";
  return keeper.problem ?? keeper.relayProblem;
}

export function reserveTransferView(core: Parts, transfer: ReserveTransfer): ReserveTransferView {
  const { createdAt, kind, token, from, to, amountAtomic, nonce, finding } = transfer;
  const keeper = core.reserving.keeperOf({ address: from, token });
  const state = transfer.state === "sent" && keeper.reading?.used.has(nonce) ? "landed" : transfer.state;
  const signed = state === "sent" ? keeper.signed(transfer) : undefined;
  return {
    id: `${from} ${nonce}`,
    ts: createdAt,
    kind,
    state,
    network: token.network,
    from: show(token.network, from),
    to: show(token.network, to),
    amount: formatToken(BigInt(amountAtomic), token),
    txHash: finding?.txHash ?? null,
    problem: state === "sent" ? inert(problemOf(core, transfer)) : null,
    call: signed ? railFor(core.reserving.deps, token).asCall(signed) : null,
  };
}

export function reserveWarnings({ reserving }: Parts): ReservesView["warnings"] {
  return inert(reserving.keepers.flatMap((keeper) => warningsOf(reserving.deps, keeper)));
}

export function reservesView(core: Parts): ReservesView {
  const { deps } = core.reserving;
  const { reserves } = deps.ledger;
  const newestFirst = reserves
    .all()
    .filter(({ address }) => !core.reserving.unsynced.has(address))
    .reverse();
  const open = newestFirst.find(({ state }) => state === "open");
  const present = open ?? newestFirst.find(({ state }) => state === "going_home");
  // It may have been emptied since the backup was made.
  const isInDoubt = open && openRestoration(deps.ledger, deps.clock.now()) && !core.reserving.keeperOf(open).reading;
  return {
    address: open && !isInDoubt && !isExposed(deps, open) ? show(open.token.network, open.address) : null,
    reserve: present ? reserveView(core, present) : null,
    past: newestFirst.filter((one) => one !== present).map((one) => reserveView(core, one)),
    transfers: reserves
      .transfers()
      .sort((a, b) => b.createdAt - a.createdAt)
      .slice(0, MAX_LISTED_WITHDRAWALS)
      .map((transfer) => reserveTransferView(core, transfer)),
    warnings: reserveWarnings(core),
    whyNoPhrase: whyNoPhrase(deps),
    ifLeft: leavingWarnings(deps.ledger),
    networks: deps.enabledNetworks().filter((network) => reserveTokenOn(deps, network)),
  };
}

/** As the audit stream shows it. Agreed terms are left out: their address must not be seen before its draws are on disk. */
export function reserveActionOf(event: ReserveEvent): { action: string; detail: string } | undefined {
  if (event.type === "agreed") return undefined;
  if (event.type !== "transfer") return { action: `reserve_${event.type}`, detail: event.address };
  const { kind, state, amountAtomic, token, to } = event.transfer;
  return { action: `reserve_${kind}_${state}`, detail: `${formatToken(BigInt(amountAtomic), token)} to ${to}` };
}
