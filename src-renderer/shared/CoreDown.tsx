import type { ReactElement } from "react";
import { ask } from "./bridge.ts";

export function CoreDown({ problem }: { problem: string }): ReactElement {
  return (
    <main className="empty tall">
      <h1>Purser</h1>
      <p className="muted" role="status">
        {problem}
      </p>
      {problem !== "" && !problem.endsWith("…") && (
        <button type="button" onClick={() => ask("startCore")}>
          Start the core
        </button>
      )}
    </main>
  );
}
