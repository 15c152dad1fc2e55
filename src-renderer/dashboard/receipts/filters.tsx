import { type ReactElement, useEffect, useState } from "react";
import { create } from "zustand";
import { STATUS_LABELS } from "../../../src-core/ipc/display.ts";
import type { NetworkView } from "../../../src-core/ipc/owner-methods.ts";
import type { BrowseFilter } from "../../../src-core/ipc/receipt-methods.ts";
import { Choice, Field } from "../../shared/parts.tsx";
import { midnight, PERIODS, type Period, spanOf } from "./dates.ts";

/** `host` and `agent` are whole names that a click chose. What is typed is `hostPart` and `agentPart`, and matches any part. */
const BLANK = {
  search: "",
  period: "",
  from: "",
  to: "",
  host: "",
  hostPart: "",
  agent: "",
  agentPart: "",
  status: "",
  network: "",
};
const TYPING_MS = 200;
const MIDNIGHT_CHECK_MS = 30_000;

export const useFilters = create<typeof BLANK>(() => BLANK);

export function showOnly(filters: Partial<typeof BLANK>): void {
  useFilters.setState({ ...BLANK, ...filters });
}

/** The start of today, which moves on in a window that is left open. */
export function useToday(): number {
  const [today, setToday] = useState(midnight(Date.now()));
  useEffect(() => {
    const timer = setInterval(() => setToday(midnight(Date.now())), MIDNIGHT_CHECK_MS);
    return () => clearInterval(timer);
  }, []);
  return today;
}

/** The filter as the core takes it, once typing has paused. */
export function useSettledFilter(today: number): BrowseFilter {
  const typed = useFilters();
  const [settled, settle] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(settle, TYPING_MS, typed);
    return () => clearTimeout(timer);
  }, [typed]);
  const { period, from, to, ...words } = settled;
  const given = Object.entries({ ...words, ...spanOf(period as Period, from, to, today) });
  return Object.fromEntries(
    given.map(([key, value]) => [key, typeof value === "string" ? value.trim() : value]).filter(([, value]) => value),
  );
}

interface Binding {
  value: string;
  onChange(value: string): void;
}

export function Filters({ catalog }: { catalog: NetworkView[] }): ReactElement {
  const filters = useFilters();
  const bind = (key: keyof typeof BLANK): Binding => ({
    value: filters[key],
    onChange: (value) => useFilters.setState({ [key]: value }),
  });
  const bindName = (key: "host" | "agent"): Binding => ({
    value: filters[key] || filters[`${key}Part`],
    onChange: (value) => useFilters.setState({ [key]: "", [`${key}Part`]: value }),
  });
  return (
    <search className="filters">
      <Field kind="search" label="Search" placeholder="Any text" {...bind("search")} />
      <Field label="Agent" placeholder="Any" {...bindName("agent")} />
      <Field label="Host" placeholder="Any" {...bindName("host")} />
      <Choice label="Status" options={[["", "Any"], ...Object.entries(STATUS_LABELS)]} {...bind("status")} />
      <Choice
        label="Network"
        options={[["", "Any"], ...catalog.map(({ id, name }): [string, string] => [id, name])]}
        {...bind("network")}
      />
      <Choice label="Dates" options={Object.entries(PERIODS)} {...bind("period")} />
      {filters.period === "custom" && (
        <>
          <Field kind="date" label="From" {...bind("from")} />
          <Field kind="date" label="To" {...bind("to")} />
        </>
      )}
    </search>
  );
}
