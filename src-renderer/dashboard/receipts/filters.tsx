import { useEffect, useState } from "react";
import { create } from "zustand";
import type { BrowseFilter, Dimension } from "../../../src-core/ipc/receipt-methods.ts";
import { useNow } from "../../shared/use-now.ts";
import { open } from "../page.ts";
import { type Days, dateText, midnight, type Period, spanOf } from "./dates.ts";

/** What the receipts are grouped by, or "" for the list. */
export type View = Dimension | "";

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
  service: "",
  view: "" as View,
};
export type Chosen = Partial<typeof BLANK>;

const TYPED = ["search", "from", "to", "hostPart", "agentPart"] as const;
const TYPING_MS = 200;
const MIDNIGHT_CHECK_MS = 30_000;

export const useFilters = create<typeof BLANK>(() => BLANK);

export function showOnly(filters: Chosen): void {
  useFilters.setState({ ...BLANK, ...filters });
}

/** Opens the receipts that make a figure. */
export function showReceipts(filters: Chosen): void {
  showOnly(filters);
  open("receipts");
}

/** Lists a part of what the filters match now. */
export function narrowTo(filters: Chosen): void {
  useFilters.setState({ ...filters, view: "" });
}

export function between({ sinceTs, untilTs }: Days): Chosen {
  return { period: "custom", from: dateText(sinceTs), to: dateText(untilTs - 1) };
}

export function onDay(ts: number): Chosen {
  return between({ sinceTs: ts, untilTs: midnight(ts, 1) });
}

/** The start of today, which moves on in a window that is left open. */
export function useToday(): number {
  return midnight(useNow(MIDNIGHT_CHECK_MS));
}

/** The filter as the core takes it, once typing has paused. */
export function useSettledFilter(today: number): { filter: BrowseFilter; view: View } {
  const typed = useFilters();
  const [settled, settle] = useState(typed);
  useEffect(() => {
    const isTyping = TYPED.some((key) => typed[key] !== settled[key]);
    const timer = setTimeout(settle, isTyping ? TYPING_MS : 0, typed);
    return () => clearTimeout(timer);
  }, [typed, settled]);
  const { period, from, to, view, ...words } = settled;
  const given = Object.entries({ ...words, ...spanOf(period as Period, from, to, today) });
  const trimmed = given.map(([key, value]) => [key, TYPED.some((name) => name === key) ? String(value).trim() : value]);
  return { filter: Object.fromEntries(trimmed.filter(([, value]) => value)), view };
}
