import type { ReactElement } from "react";
import { dollars } from "../../../src-core/ipc/display.ts";
import { Aligned, mostPlaces } from "../figures/amounts.tsx";
import { colourOf, DayChart } from "../figures/DayChart.tsx";
import { groupName } from "../figures/group-name.ts";
import { Opens } from "../figures/Opens.tsx";
import { Switch } from "../figures/Switch.tsx";
import { open } from "../page.ts";
import { onDay, showReceipts } from "../receipts/filters.tsx";
import { type Spending, type Split, useSplit } from "./use-spending.ts";

const SPLITS: [Split, string][] = [
  ["agent", "By agent"],
  ["host", "By host"],
];

function Legend({ split, money }: Spending["chart"]): ReactElement {
  if (!money) {
    return (
      <p className="muted">
        Nothing was paid in these days.{" "}
        <button type="button" className="link" onClick={() => open("agents")}>
          See your agents
        </button>
      </p>
    );
  }
  const places = mostPlaces(money.groups.map(({ usd }) => usd));
  return (
    <ul className="legend">
      {money.groups.map((group, index) => (
        <li key={JSON.stringify(group.name)}>
          <Opens line of={{ period: "thirty", ...(group.name ? { [split]: group.name } : { view: split }) }}>
            <span className="swatch" style={{ background: colourOf(group, index) }} />
            <bdi className="grow cut">{groupName(group.name, split)}</bdi> <Aligned usd={group.usd} places={places} />
          </Opens>
        </li>
      ))}
    </ul>
  );
}

export function ByDay({ spending }: { spending: Spending | undefined }): ReactElement {
  const split = useSplit();
  return (
    <section className="card by-day" aria-label="Last 30 days">
      <div className="row">
        <h2>Last 30 days</h2>
        <p className="grow">
          {spending && (
            <button
              type="button"
              className="opens figure muted"
              title="Break it down"
              onClick={() => showReceipts({ period: "thirty", view: split })}
            >
              {dollars(spending.chart.money?.usd ?? 0)}
            </button>
          )}
        </p>
        <Switch label="Split" value={split} options={SPLITS} onChange={(to) => useSplit.setState(to, true)} />
      </div>
      {spending && (
        <>
          <DayChart {...spending.chart} onDay={(day) => showReceipts(onDay(day))} />
          <Legend {...spending.chart} />
        </>
      )}
    </section>
  );
}
