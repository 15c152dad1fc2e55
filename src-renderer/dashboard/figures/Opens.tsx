import type { ReactElement, ReactNode } from "react";
import { type Chosen, showReceipts } from "../receipts/filters.tsx";

/** A figure that opens the receipts behind it. As a `line` it takes the whole width. */
export function Opens({ of, line, children }: { of: Chosen; line?: boolean; children: ReactNode }): ReactElement {
  const className = line ? "opens line" : "opens";
  return (
    <button type="button" className={className} title="Show these receipts" onClick={() => showReceipts(of)}>
      {children}
    </button>
  );
}
