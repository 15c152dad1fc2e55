import * as z from "zod";
import type { StatementMethods, StatementQuery, StatementView } from "../../ipc/statement-methods.ts";
import type { Address } from "../../money/catalog.ts";
import { Calendar, type Day } from "../../statement/calendar.ts";
import { MINUTE, POLL_BUSY_MS, SECOND, STATEMENT_WAIT_MS } from "../../system/limits.ts";
import type { Core } from "../core.ts";
import { statementCsv } from "../views/statement-csv.ts";

const statementQuery = z.strictObject({ period: z.string().max(100), timeZone: z.string().max(100) });

/** Reads one wallet until its recorded balances are the chain's, or are from after `until`. */
async function catchUp(core: Core, network: string, address: Address, until: number): Promise<void> {
  const { reconciler, bookkeeper, ledger, clock } = core;
  const addresses = [address, ledger.reserves.paying(network, address)?.address];
  const own = () =>
    bookkeeper.books
      .stretches()
      .filter(({ account }) => account.token.network === network && addresses.includes(account.address));
  if (own().length > 0 && own().every(({ last }) => last.time >= until)) return;
  const stopAt = clock.monotonic() + STATEMENT_WAIT_MS;
  for (let askedAt: number | undefined; clock.monotonic() < stopAt; ) {
    await reconciler.refresh(network, address);
    await bookkeeper.idle();
    const view = reconciler.view(network, address);
    if (!view?.head || view.problem !== null) return;
    const since = askedAt ?? view.head.timestamp * SECOND;
    askedAt = since;
    const isBehind = own().some(({ account, last }) => {
      const ofToken = view.balances.get(account.token.address);
      const balance = account.address === address ? ofToken?.balance : ofToken?.reserveBalance;
      return balance != null && String(balance) !== last.amountAtomic && last.time <= since;
    });
    const open = [...ledger.withdrawals.open(), ...ledger.reserves.transfers().filter(({ state }) => state === "sent")];
    const isWithdrawing = open.some(
      ({ from, createdAt }) => addresses.includes(from) && clock.now() - createdAt < MINUTE,
    );
    if (!isBehind && !isWithdrawing) return;
    await new Promise<void>((resolve) => clock.after(POLL_BUSY_MS, resolve));
  }
}

async function makeStatement(core: Core, query: StatementQuery): Promise<StatementView> {
  const { reconciler, bookkeeper, reader } = core;
  const { end } = new Calendar(query.timeZone).daysOf(query.period).at(-1) as Day;
  await Promise.all(reconciler.watched().map(({ network, payer }) => catchUp(core, network, payer, end)));
  const { statement, gaps } = await reader.run("statement", query);
  return (await bookkeeper.searchAgain(gaps)) ? (await reader.run("statement", query)).statement : statement;
}

export function statementMethods(core: Core): StatementMethods {
  const statement = (params: StatementQuery) => makeStatement(core, statementQuery.parse(params));
  return {
    activity: (params) =>
      core.reader.run("activity", statementQuery.shape.timeZone.parse(params.timeZone), core.clock.now()),
    statement,
    statementCsv: async (params) => statementCsv(await statement(params)),
  };
}
