import type { ReactElement } from "react";
import { budgetDayEnds, dollars, shortHost, usedUsd } from "../../../src-core/ipc/display.ts";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { BrowseFilter, MoneySummary } from "../../../src-core/ipc/receipt-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { Failure } from "../../shared/parts.tsx";
import { chartMidnights, midnight, type Span } from "./dates.ts";
import { useFilters } from "./filters.tsx";
import { useLive } from "./use-live.ts";

const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const FULL_DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

function Chart({ byDay, midnights }: { byDay: number[]; midnights: number[] }): ReactElement {
  const days = byDay.map((usd, index) => ({ name: DATE.format(midnights[index]), usd }));
  const most = Math.max(...days.map(({ usd }) => usd));
  const spoken = days
    .filter(({ usd }) => usd > 0)
    .map(({ name, usd }) => `${name}: ${dollars(usd)}`)
    .join(", ");
  return (
    <>
      <svg
        className="chart"
        viewBox={`0 0 ${days.length * 10} 60`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Spend by day. ${spoken || "None"}`}
      >
        {days.map(({ name, usd }, index) => {
          const height = usd > 0 ? Math.max(2, (60 * usd) / most) : 1;
          return (
            <rect
              key={name}
              className={usd > 0 ? undefined : "none"}
              x={index * 10 + 1}
              width={8}
              y={60 - height}
              height={height}
            >
              <title>{`${name}: ${dollars(usd)}`}</title>
            </rect>
          );
        })}
      </svg>
      <p className="axis muted">
        <span>{days[0]?.name}</span>
        {most > 0 && <span>Highest day {dollars(most)}</span>}
        <span>{days.at(-1)?.name}</span>
      </p>
    </>
  );
}

function datesOf({ sinceTs, untilTs }: Span): string {
  if (sinceTs === undefined) return untilTs === undefined ? "all time" : `up to ${FULL_DATE.format(untilTs - 1)}`;
  if (untilTs === undefined) return `since ${FULL_DATE.format(sinceTs)}`;
  return untilTs > sinceTs ? FULL_DATE.formatRange(sinceTs, untilTs - 1) : "the dates are the wrong way round";
}

function amountOf({ usd, test }: MoneySummary): string {
  return `${dollars(usd)}${test ? " of test money" : ""}`;
}

/** What the listed receipts add up to, on all their pages. Test and real money are never added together. */
export function Summary({
  state: { records, status },
  filter,
  today,
}: {
  state: OwnerState;
  filter: BrowseFilter;
  today: number;
}): ReactElement {
  const query = { filter, midnights: chartMidnights(filter, today) };
  const { value, stale, error } = useLive(JSON.stringify(query), records, async () => ({
    ...query,
    ...(await ask("receiptSummary", query)),
  }));
  if (error) return <Failure error={error} />;
  const [money, other] = value?.money ?? [];
  const isToday = filter.sinceTs === today && filter.untilTs === midnight(today, 1);
  const dayEnds = budgetDayEnds(status);
  const granted = usedUsd(status.grantedToday);
  const differences = [
    ...(dayEnds === "midnight" ? [] : [`counts from ${dayEnds} to ${dayEnds} (midnight UTC)`]),
    ...(granted > 0 ? ["leaves out payments under grants"] : []),
  ];
  return (
    <div className="summary" aria-busy={stale}>
      <section aria-label="Total">
        <h2>
          {value ? (money ? amountOf(money) : dollars(0)) : "…"}{" "}
          {value && (
            <span className="muted">
              {other && `and ${amountOf(other)} `}in {value.count.toLocaleString("en-US")}{" "}
              {value.count === 1 ? "receipt" : "receipts"}, {datesOf(value.filter)}
            </span>
          )}
        </h2>
        {money && money.unsettledUsd > 0 && (
          <p className="muted">{dollars(money.unsettledUsd)} of it is not confirmed yet, and may not be charged.</p>
        )}
        {isToday && differences.length > 0 && (
          <p className="muted">
            This is your own day, from midnight. The daily budget {differences.join(" and ")}, so its figure can differ.
          </p>
        )}
        {value && money && money.byDay.length > 1 && <Chart byDay={money.byDay} midnights={value.midnights} />}
      </section>
      {money && (
        <section aria-label="Top hosts">
          <h2>Top hosts</h2>
          <ol>
            {money.byHost.map(({ host, usd }) => (
              <li key={host}>
                <button
                  type="button"
                  className="link"
                  title="Show only this host"
                  onClick={() => useFilters.setState({ host, hostPart: "" })}
                >
                  {shortHost(host, 24) || "(unknown)"}
                </button>
                <span className="figure">{dollars(usd)}</span>
              </li>
            ))}
          </ol>
        </section>
      )}
    </div>
  );
}
