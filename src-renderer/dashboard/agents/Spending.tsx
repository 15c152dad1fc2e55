import type { ReactElement } from "react";
import { dollars } from "../../../src-core/ipc/display.ts";
import type { AgentView } from "../../../src-core/ipc/owner-methods.ts";
import type { SpendingGroup } from "../../../src-core/ipc/receipt-methods.ts";
import { MoneyBadge } from "../../shared/parts.tsx";
import { Big } from "../figures/amounts.tsx";
import { Opens } from "../figures/Opens.tsx";

/** An agent's last 30 days in each kind of money. A kind of which it paid nothing is absent. */
export type Lately = Partial<Record<"real" | "test", SpendingGroup>>;

function Sparkline({ byDay }: { byDay: number[] }): ReactElement {
  const most = Math.max(...byDay);
  const bars = byDay.map((usd, day) => `M${day * 4 + 2} 32v-${usd > 0 ? Math.max(2, (32 * usd) / most) : 0.5}`);
  return (
    <svg className="sparkline" viewBox={`0 0 ${byDay.length * 4} 32`} aria-hidden="true">
      <path d={bars.join("")} />
    </svg>
  );
}

export function Spending({ agent, lately, test }: { agent: AgentView; lately: Lately; test: boolean }): ReactElement {
  const { name, dailyUsd } = agent;
  const [kind, otherKind] = test ? (["test", "real"] as const) : (["real", "test"] as const);
  const [own, other, usedUsd] = [lately[kind], lately[otherKind], agent.usedUsd[kind]];
  return (
    <>
      <div className="row end">
        <p className="grow lately">
          <Opens of={{ agent: name, period: "thirty" }}>
            <Big usd={own?.usd ?? 0} /> <span className="muted">in 30 days</span>
          </Opens>{" "}
          {other && <MoneyBadge test={test} />}
        </p>
        {own && <Sparkline byDay={own.byDay} />}
      </div>
      {other && (
        <p>
          <span className="figure">{dollars(other.usd)}</span> <span className="muted">in 30 days</span>{" "}
          <MoneyBadge test={!test} />
        </p>
      )}
      <div className="meter">
        <p>
          <strong className="figure">{dollars(usedUsd)}</strong>
          <span className="muted">{dailyUsd !== null && ` of ${dollars(dailyUsd)}`} today</span>
        </p>
        {dailyUsd ? <progress max={dailyUsd} value={usedUsd} aria-label="Today's share of its budget" /> : null}
      </div>
    </>
  );
}
