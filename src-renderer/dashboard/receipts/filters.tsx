import { type ReactElement, useEffect, useState } from "react";
import { create } from "zustand";
import { OUTCOME_LABELS } from "../../../src-core/ipc/display.ts";
import type { NetworkView } from "../../../src-core/ipc/owner-methods.ts";
import type { ReceiptFilterView } from "../../../src-core/ipc/views.ts";
import { Choice, Field } from "../../shared/parts.tsx";

const BLANK = { search: "", from: "", to: "", host: "", agent: "", outcome: "", network: "" };
const TYPING_MS = 200;

export const useFilters = create<typeof BLANK>(() => BLANK);

export function clearFilters(): void {
  useFilters.setState(BLANK);
}

/** Midnight, local time, `days` after a date. A year that is still being typed is no filter. */
function midnight(date: string, days: number): number | undefined {
  const [year = 0, month = 1, day = 1] = date.split("-").map(Number);
  return year < 2000 ? undefined : new Date(year, month - 1, day + days).getTime();
}

/** The filter as the core takes it, once typing has paused. */
export function useSettledFilter(): ReceiptFilterView {
  const typed = useFilters();
  const [settled, settle] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(settle, TYPING_MS, typed);
    return () => clearTimeout(timer);
  }, [typed]);
  const { from, to, ...words } = settled;
  const given = Object.entries({ ...words, sinceTs: midnight(from, 0), untilTs: midnight(to, 1) });
  return Object.fromEntries(
    given.map(([key, value]) => [key, typeof value === "string" ? value.trim() : value]).filter(([, value]) => value),
  );
}

export function Filters({ catalog }: { catalog: NetworkView[] }): ReactElement {
  const filters = useFilters();
  const bind = (key: keyof typeof BLANK): { value: string; onChange(value: string): void } => ({
    value: filters[key],
    onChange: (value) => useFilters.setState({ [key]: value }),
  });
  return (
    <search className="filters">
      <Field kind="search" label="Search" placeholder="URL, reason, payee or transaction" {...bind("search")} />
      <Field kind="date" label="From" {...bind("from")} />
      <Field kind="date" label="To" {...bind("to")} />
      <Field label="Host" placeholder="Any" {...bind("host")} />
      <Field label="Agent" placeholder="Any" {...bind("agent")} />
      <Choice label="Outcome" options={[["", "Any"], ...Object.entries(OUTCOME_LABELS)]} {...bind("outcome")} />
      <Choice
        label="Network"
        options={[["", "Any"], ...catalog.map(({ id, name }): [string, string] => [id, name])]}
        {...bind("network")}
      />
    </search>
  );
}
