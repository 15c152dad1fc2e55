import { type ReactElement, useState } from "react";
import { type ActivityEntry, type ActivityView, LINE_LABELS } from "../../../src-core/ipc/statement-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { Badge, Card, Failure, type Tone } from "../../shared/parts.tsx";
import { type Live, useLive } from "../receipts/use-live.ts";
import { OnNetwork, TransferTime } from "./parts.tsx";

/** More would push the rest of the page out of reach. */
const SHOWN_AT_FIRST = 6;

interface Row {
  title: string;
  mark: [Tone, string];
  badge?: [Tone, string];
}

function rowOf(entry: ActivityEntry): Row {
  switch (entry.kind) {
    case "deposit":
      return { title: "Deposit", mark: ["good", "↓"] };
    case "payments":
      return { title: entry.count === 1 ? "1 payment" : `${entry.count} payments`, mark: ["plain", "$"] };
    case "recognised":
      return { title: LINE_LABELS.recognised, mark: ["plain", "$"] };
    case "loss":
      return { title: "Left without a receipt", mark: ["bad", "!"] };
    case "withdrawal": {
      const badges: Record<typeof entry.state, Row["badge"]> = {
        open: ["info", "Under way"],
        settled: ["good", "Done"],
        failed: ["bad", "Failed"],
      };
      return { title: "Withdrawal", mark: ["info", "↑"], badge: badges[entry.state] };
    }
  }
}

function Entry({ entry }: { entry: ActivityEntry }): ReactElement {
  const { kind, ts, amount, symbol, network } = entry;
  const { title, mark, badge } = rowOf(entry);
  const party = entry.kind !== "payments" && entry.address && `${kind === "deposit" ? "from" : "to"} ${entry.address}`;
  const Figure = entry.kind === "withdrawal" && entry.state === "failed" ? "s" : "strong";
  return (
    <li>
      <span className={`mark ${mark[0]}`} aria-hidden="true">
        {mark[1]}
      </span>
      <div className="grow">
        <strong>{title}</strong> <OnNetwork network={network} /> {badge && <Badge tone={badge[0]}>{badge[1]}</Badge>}
        {party && <div className="mono muted">{party}</div>}
      </div>
      <div className={`sum ${kind}`}>
        <Figure className="figure">
          {kind === "deposit" ? "+" : "−"}
          {kind === "payments" ? `$${amount}` : `${amount} ${symbol}`}
        </Figure>
        <TransferTime ts={ts} network={network} txHash={"txHash" in entry ? entry.txHash : null} />
      </div>
    </li>
  );
}

export function ActivityList({ entries, label }: { entries: ActivityEntry[]; label: string }): ReactElement {
  const [showsAll, showAll] = useState(false);
  const shown = showsAll ? entries : entries.slice(0, SHOWN_AT_FIRST);
  return (
    <>
      <ul className="list moves activity" aria-label={label}>
        {shown.map((entry) => (
          <Entry key={entry.id} entry={entry} />
        ))}
      </ul>
      {shown.length < entries.length && (
        <p>
          <button type="button" className="link" onClick={() => showAll(true)}>
            Show {entries.length - shown.length} more
          </button>
        </p>
      )}
    </>
  );
}

export function useActivity(records: number): Live<ActivityView> {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return useLive(timeZone, records, () => ask("activity", { timeZone }));
}

/** Newest first. Test money is left out, unless the wallet is on `test` money. */
export function Activity({
  activity: { value, error },
  test,
}: {
  activity: Live<ActivityView>;
  test: boolean;
}): ReactElement {
  const entries = value?.entries.filter((entry) => test || !entry.test);
  return (
    <Card title="Activity">
      <Failure error={error} />
      {entries?.length === 0 && <p className="muted">Deposits, payments and withdrawals will be listed here.</p>}
      {entries && entries.length > 0 && <ActivityList entries={entries} label="Activity" />}
      {value?.hasMore && <p className="muted">The statement has what is older.</p>}
    </Card>
  );
}
