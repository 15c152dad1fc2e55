import type { ReactElement } from "react";
import { dollars, STATUS_LABELS, shortHost } from "../../../src-core/ipc/display.ts";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { ReceiptStatus, ReceiptSummary } from "../../../src-core/ipc/receipt-methods.ts";
import { waitingIn } from "../../../src-main/bridge.ts";
import { ask } from "../../shared/bridge.ts";
import { Card, Failure, Untrusted } from "../../shared/parts.tsx";
import { useSnapshot } from "../../shared/snapshot.ts";
import { Opens } from "../figures/Opens.tsx";
import { open } from "../page.ts";
import { namedSpan } from "../receipts/dates.ts";
import { useLive } from "../receipts/use-live.ts";

const LISTED = 2;
const MISHAPS: ReceiptStatus[] = ["not_delivered", "empty", "in_doubt", "stopped", "guarded", "failed"];

export function Waiting(): ReactElement {
  const waiting = waitingIn(useSnapshot());
  return (
    <Card title="Waiting for you">
      {waiting.length === 0 ? (
        <p className="muted">Nothing needs your answer.</p>
      ) : (
        <>
          <ul className="asks">
            {waiting.slice(0, LISTED).map((request) => (
              <li key={request.id}>
                <button
                  type="button"
                  className="opens line"
                  title="Review it"
                  onClick={() => ask("review", { ids: [request.id] })}
                >
                  <span className="grow cut">
                    <Untrusted text={request.agent} />
                  </span>{" "}
                  <strong className="figure">{dollars(request.amountUsd)}</strong>
                </button>
                <p className="muted note cut">
                  {(request.kind === "payment" ? request.test : request.testOnly) && "Test · "}
                  {request.kind === "payment" ? shortHost(request.host, 22) : "A grant"}
                  {request.machine && ` · on ${request.machine.name}`}
                </p>
              </li>
            ))}
          </ul>
          <p>
            <button type="button" className="link" onClick={() => open("inbox")}>
              {waiting.length > LISTED ? `See all ${waiting.length}` : "See the queue"}
            </button>
          </p>
        </>
      )}
    </Card>
  );
}

async function readMishaps(today: number): Promise<(ReceiptSummary & { status: ReceiptStatus })[]> {
  const found = [];
  for (const status of MISHAPS)
    found.push({
      status,
      ...(await ask("receiptSummary", { filter: { ...namedSpan("week", today), status }, midnights: [] })),
    });
  return found.filter(({ count }) => count > 0);
}

/** These read receipts one by one, so they are not `isDue` until the page's other figures have come. */
export function WentWrong({ state, today, isDue }: { state: OwnerState; today: number; isDue: boolean }): ReactElement {
  const { value, error } = useLive(`${today} ${isDue}`, state.records, async () =>
    isDue ? readMishaps(today) : undefined,
  );
  return (
    <Card title="What went wrong">
      <Failure error={error} />
      <p className="muted note">
        {value?.length === 0 ? "No call went wrong in the last 7 days." : "In the last 7 days"}
      </p>
      {value && value.length > 0 && (
        <ul>
          {value.map(({ status, count, money }) => (
            <li key={status}>
              <Opens line of={{ period: "week", status }}>
                <span className="grow cut">
                  <strong className="figure">{count.toLocaleString("en-US")}</strong>{" "}
                  {STATUS_LABELS[status].toLowerCase()}
                </span>{" "}
                <span className="amounts">
                  {money.map(({ usd, test }) => (
                    <span key={String(test)} className="figure">
                      {test !== state.status.test && <small className="muted">{test ? "test" : "real"} </small>}
                      {dollars(usd)}
                    </span>
                  ))}
                </span>
              </Opens>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}
