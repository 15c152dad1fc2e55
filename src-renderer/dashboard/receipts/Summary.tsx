import type { ReactElement } from "react";
import { dollars, shortHost } from "../../../src-core/ipc/display.ts";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { ReceiptFilterView, TotalView } from "../../../src-core/ipc/views.ts";
import { ask } from "../../shared/bridge.ts";
import { useFilters } from "./filters.tsx";
import { useLive } from "./use-live.ts";

const DAY_MS = 86_400_000;
const DAYS = 30;
const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

function amountOf({ spentUsd, heldUsd }: Pick<TotalView, "spentUsd" | "heldUsd">): number {
  return spentUsd + heldUsd;
}

function Chart({ totals, firstDay }: { totals: TotalView[]; firstDay: number }): ReactElement {
  const days = Array.from({ length: DAYS }, (_, index) => {
    const day = new Date(firstDay + index * DAY_MS);
    const total = totals.find(({ key }) => day.toISOString().startsWith(key));
    return { name: DATE.format(day), usd: total ? amountOf(total) : 0 };
  });
  const most = Math.max(...days.map(({ usd }) => usd));
  const spoken = days
    .filter(({ usd }) => usd > 0)
    .map(({ name, usd }) => `${name}: ${dollars(usd)}`)
    .join(", ");
  return (
    <>
      <svg
        className="chart"
        viewBox={`0 0 ${DAYS * 10} 60`}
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

/** Thirty UTC days up to the filter's end. Test and real money are never added together. */
export function Summary({
  state: { records, status, catalog },
  filter,
}: {
  state: OwnerState;
  filter: ReceiptFilterView;
}): ReactElement {
  const test = catalog.find(({ id }) => id === filter.network)?.test ?? status.test;
  const lastDay = Math.min(Date.parse(status.date), Math.floor(((filter.untilTs ?? Infinity) - 1) / DAY_MS) * DAY_MS);
  const firstDay = lastDay - (DAYS - 1) * DAY_MS;
  const query = { ...filter, sinceTs: Math.max(firstDay, filter.sinceTs ?? 0), limit: 200 };
  const { value } = useLive(JSON.stringify(query), records, async () => ({
    byDay: await ask("receipts", { ...query, totalsBy: "day" }),
    byHost: await ask("receipts", { ...query, totalsBy: "host" }),
  }));
  const ofThisMoney = (totals: TotalView[] = []): TotalView[] => totals.filter((total) => total.test === test);
  const total = value?.byDay.total?.[test ? "test" : "real"];
  const hosts = ofThisMoney(value?.byHost.totals).slice(0, 4);
  return (
    <div className="summary">
      <section aria-label="Spend by day">
        <h2>
          {total ? dollars(amountOf(total)) : "…"}{" "}
          <span className="muted">
            in {DAYS} days{test && ", test money"}
          </span>
        </h2>
        <Chart totals={ofThisMoney(value?.byDay.totals)} firstDay={firstDay} />
      </section>
      <section aria-label="Top hosts">
        <h2>Top hosts</h2>
        {value && hosts.length === 0 && <p className="muted">None yet</p>}
        <ol>
          {hosts.map((host) => (
            <li key={host.key}>
              <button
                type="button"
                className="link"
                title="Show only this host"
                onClick={() => useFilters.setState({ host: host.key })}
              >
                {shortHost(host.key, 24) || "(unknown)"}
              </button>
              <span className="figure">{dollars(amountOf(host))}</span>
            </li>
          ))}
        </ol>
      </section>
    </div>
  );
}
