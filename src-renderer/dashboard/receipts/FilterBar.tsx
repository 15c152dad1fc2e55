import { type ReactElement, useState } from "react";
import { STATUS_LABELS } from "../../../src-core/ipc/display.ts";
import type { NetworkView } from "../../../src-core/ipc/owner-methods.ts";
import { neutralise } from "../../../src-core/system/inert.ts";
import { type Binding, binder, Choice, Field } from "../../shared/parts.tsx";
import { PERIODS } from "./dates.ts";
import { showOnly, useFilters } from "./filters.tsx";

/** One line. The rarer filters unfold below it, and while they are folded each that is set shows as a chip. */
export function FilterBar({ catalog, isFiltered }: { catalog: NetworkView[]; isFiltered: boolean }): ReactElement {
  const filters = useFilters();
  const [isUnfolded, unfold] = useState(false);
  const bind = binder(filters, (changes) => useFilters.setState(changes));
  const bindName = (key: "host" | "agent"): Binding => ({
    value: filters[key] || filters[`${key}Part`],
    onChange: (value) => useFilters.setState({ [key]: "", [`${key}Part`]: value }),
  });
  const choosePeriod = (period: string): void => {
    useFilters.setState({ period });
    if (period === "custom") unfold(true);
  };
  const folded: [string, Binding][] = [
    ["Agent", bindName("agent")],
    ["Host", bindName("host")],
    ["Network", { ...bind("network"), value: catalog.find(({ id }) => id === filters.network)?.name ?? "" }],
  ];
  const chips = [...(isUnfolded ? [] : folded), ["Service", bind("service")] as const].filter(([, { value }]) => value);
  return (
    <search className="filters">
      <div className="first">
        <Field kind="search" label="Search" placeholder="Search" {...bind("search")} />
        <Choice label="Dates" options={Object.entries(PERIODS)} value={filters.period} onChange={choosePeriod} />
        <Choice label="Status" options={[["", "Any status"], ...Object.entries(STATUS_LABELS)]} {...bind("status")} />
        <button type="button" aria-label="More filters" aria-expanded={isUnfolded} onClick={() => unfold(!isUnfolded)}>
          More
        </button>
        {isFiltered && (
          <button
            type="button"
            className="link"
            aria-label="Clear filters"
            onClick={() => showOnly({ view: filters.view })}
          >
            Clear
          </button>
        )}
      </div>
      {isUnfolded && (
        <div className="more">
          {filters.period === "custom" && (
            <>
              <Field kind="date" label="From" {...bind("from")} />
              <Field kind="date" label="To" {...bind("to")} />
            </>
          )}
          <Field label="Agent" placeholder="Any" {...bindName("agent")} />
          <Field label="Host" placeholder="Any" {...bindName("host")} />
          <Choice
            label="Network"
            options={[["", "Any"], ...catalog.map(({ id, name }): [string, string] => [id, name])]}
            {...bind("network")}
          />
        </div>
      )}
      {chips.length > 0 && (
        <div className="row">
          {chips.map(([name, { value, onChange }]) => (
            <button key={name} type="button" className="chip" title="Remove this filter" onClick={() => onChange("")}>
              <span className="cut">
                {name}: <bdi>{neutralise(value)}</bdi>
              </span>
              <span aria-hidden="true">×</span>
            </button>
          ))}
        </div>
      )}
    </search>
  );
}
