import type { ReactElement, ReactNode } from "react";
import { dollars } from "../../../src-core/ipc/display.ts";
import { Big, Change } from "../figures/amounts.tsx";
import { Opens } from "../figures/Opens.tsx";
import { shortDates } from "../receipts/dates.ts";
import { between, type Chosen } from "../receipts/filters.tsx";
import type { Spending } from "./use-spending.ts";

function Headline({ usd, of, children }: { usd: number | undefined; of: Chosen; children?: ReactNode }): ReactElement {
  if (usd === undefined) return <p className="big muted">…</p>;
  return (
    <p className="row">
      <Opens of={of}>
        <Big usd={usd} />
      </Opens>
      {children}
    </p>
  );
}

function Line({ name, usd, of }: { name: string; usd: number; of: Chosen }): ReactElement {
  return (
    <Opens line of={of}>
      <span className="grow cut muted">{name}</span> <span className="figure">{dollars(usd)}</span>
    </Opens>
  );
}

export function Today({ spending }: { spending: Spending | undefined }): ReactElement {
  return (
    <section className="tile" aria-label="Spent today">
      <h2>Spent today</h2>
      <Headline usd={spending?.todayUsd} of={{ period: "today" }} />
      <div>
        <p className="muted note">Since midnight, grants included</p>
        {spending && <Line name="Yesterday" usd={spending.yesterdayUsd} of={{ period: "yesterday" }} />}
      </div>
    </section>
  );
}

export function Month({ spending }: { spending: Spending | undefined }): ReactElement {
  return (
    <section className="tile" aria-label="Spent this month">
      <h2>Spent this month</h2>
      <Headline usd={spending?.monthUsd} of={{ period: "month" }}>
        {spending && spending.sameDays.usd > 0 && (
          <Change usd={spending.monthUsd} beforeUsd={spending.sameDays.usd} before={spending.sameDays} />
        )}
      </Headline>
      {spending && (
        <div>
          <Line
            name={`Against ${shortDates(spending.sameDays)}`}
            usd={spending.sameDays.usd}
            of={between(spending.sameDays)}
          />
          <Line name="All of last month" usd={spending.lastMonthUsd} of={{ period: "lastMonth" }} />
          {spending.otherKindUsd > 0 && (
            <Line
              name={`Also, in ${spending.test ? "real" : "test"} money`}
              usd={spending.otherKindUsd}
              of={{ period: "month" }}
            />
          )}
        </div>
      )}
    </section>
  );
}
