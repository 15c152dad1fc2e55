import { type ReactElement, useState } from "react";
import {
  ESTIMATE_NOTE,
  lineLabel,
  NOT_ITEMISED_NOTE,
  type StatementBalance,
  type StatementSection,
} from "../../../src-core/ipc/statement-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { Card, Failure, MoneyBadge, moment, Untrusted } from "../../shared/parts.tsx";
import { useAction } from "../../shared/use-action.ts";
import { useLive } from "../receipts/use-live.ts";
import "./statement.css";

const DAY_NAME = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

function BalanceRow({ name, balance }: { name: string; balance: StatementBalance }): ReactElement {
  return (
    <tr className="balance">
      <td className="muted">{moment(balance.ts)}</td>
      <th scope="row">
        {name} balance{!balance.isExact && <span className="muted"> (estimated)</span>}
      </th>
      <td className="figure">{balance.amount}</td>
    </tr>
  );
}

function Section({ section, onDay }: { section: StatementSection; onDay?(day: string): void }): ReactElement {
  const { symbol, networkName, network, test, opening, lines, closing } = section;
  return (
    <>
      <table className="statement">
        <caption>
          <strong>
            {symbol} on {networkName}
          </strong>{" "}
          <MoneyBadge test={test} />
        </caption>
        <tbody>
          <BalanceRow name="Opening" balance={opening} />
          {lines.map((line, index) => {
            const { day, kind, amount, party, txHash } = line;
            const open = txHash
              ? () => void ask("openLink", { network, kind: "tx", value: txHash })
              : onDay && day && kind === "payments" && (() => onDay(day));
            return (
              // biome-ignore lint/suspicious/noArrayIndexKey: a line has no identity but its place
              <tr key={index}>
                <td className="muted">{day && DAY_NAME.format(Date.parse(day))}</td>
                <th scope="row">
                  {open ? (
                    <button type="button" className="link" onClick={open}>
                      {lineLabel(line)}
                    </button>
                  ) : (
                    lineLabel(line)
                  )}
                  {party && (
                    <div className="mono muted">
                      {kind === "deposit" ? "from" : "to"} <Untrusted text={party} />
                    </div>
                  )}
                </th>
                <td className="figure">{amount.startsWith("-") ? amount.replace("-", "−") : `+${amount}`}</td>
              </tr>
            );
          })}
          <BalanceRow name="Closing" balance={closing} />
        </tbody>
      </table>
      {lines.some(({ kind }) => kind === "not_itemised") && <p className="muted">{NOT_ITEMISED_NOTE}</p>}
      {!(opening.isExact && closing.isExact) && <p className="muted">{ESTIMATE_NOTE}</p>}
    </>
  );
}

function OpenStatement({ records }: { records: number }): ReactElement {
  const today = new Date().toLocaleDateString("sv-SE");
  const [by, setBy] = useState<"month" | "date">("month");
  const [day, setDay] = useState(today);
  const [savedTo, setSavedTo] = useState<string | null>(null);
  const query = {
    period: by === "month" ? day.slice(0, 7) : day,
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
  const { value, error, stale } = useLive(query.period, records, () => ask("statement", query));
  const saving = useAction();

  function choose(nextBy: typeof by, period: string): void {
    // A year that is still being typed is no period.
    if (period < "2000") return;
    setBy(nextBy);
    setDay(period.length > 7 ? period : period === today.slice(0, 7) ? today : `${period}-01`);
    setSavedTo(null);
  }

  return (
    <>
      <div className="row">
        <select aria-label="Statement by" value={by} onChange={({ target }) => choose(target.value as typeof by, day)}>
          <option value="month">Month</option>
          <option value="date">Day</option>
        </select>
        {/* It keeps what is half typed, which React would otherwise put back to the last whole period. */}
        <input
          key={by}
          type={by}
          aria-label="Statement for"
          defaultValue={query.period}
          max={"2999-12-31".slice(0, query.period.length)}
          onChange={({ target }) => choose(by, target.value)}
        />
        <span className="grow" />
        <button
          type="button"
          disabled={saving.busy || stale || !value?.sections.length}
          onClick={() => saving.run(async () => setSavedTo(await ask("exportStatement", query)))}
        >
          Save as CSV…
        </button>
      </div>
      <Failure error={saving.error ?? (stale ? null : error)} />
      <p className="muted" role="status">
        {stale && "Adding it up…"}
        {!stale && value?.sections.length === 0 && "Purser has recorded no money for this time."}
        {savedTo && `Saved to ${savedTo}`}
      </p>
      {!stale &&
        value?.sections.map((section) => (
          <Section
            key={`${section.network} ${section.token}`}
            section={section}
            onDay={by === "month" ? (chosen) => choose("date", chosen) : undefined}
          />
        ))}
    </>
  );
}

/** `records` grows with the ledger. Nothing is added up until the owner asks, since that may read the chain. */
export function Statement({ records }: { records: number }): ReactElement {
  const [isOpen, setOpen] = useState(false);
  return (
    <Card title="Statement" hint="All that came in and went out in a month or a day, from one balance to the next.">
      {isOpen ? (
        <OpenStatement records={records} />
      ) : (
        <div className="row">
          <button type="button" onClick={() => setOpen(true)}>
            Show the statement
          </button>
        </div>
      )}
    </Card>
  );
}
