import { type ReactElement, useState } from "react";
import { NOT_SEARCHED, nothingFound, whyUnseen } from "../../../src-core/ipc/deposit.ts";
import type { FoundMoney, MoneySearch } from "../../../src-core/ipc/funding-methods.ts";
import { ask } from "../bridge.ts";
import { Failure, MoneyBadge, reveal } from "../parts.tsx";
import { useAction } from "../use-action.ts";

interface Props {
  onWithdraw(money: FoundMoney): void;
}

function Result({ search, onWithdraw }: Props & { search: MoneySearch }): ReactElement {
  const { found, searched, unread } = search;
  return (
    <div ref={reveal} className="stack" role="status">
      {found.length === 0 ? (
        <p>{nothingFound(search)}</p>
      ) : (
        <ul className="list found" aria-label="Money that was found">
          {found.map((money) => (
            <li key={`${money.reserve ?? money.retired} ${money.network} ${money.symbol}`}>
              <div className="grow">
                <strong className="figure">
                  {money.balance} {money.symbol} on {money.networkName}
                </strong>{" "}
                <MoneyBadge test={money.test} />
                <p className="muted">{whyUnseen(money)}</p>
              </div>
              {!money.reserve && (
                <button type="button" onClick={() => onWithdraw(money)}>
                  Withdraw it…
                </button>
              )}
            </li>
          ))}
        </ul>
      )}
      <details>
        <summary>
          {unread.length === 0
            ? "Where Purser looked"
            : `${unread.length === 1 ? unread[0]?.networkName : `${unread.length} networks`} did not answer`}
        </summary>
        <div className="stack muted">
          {unread.length > 0 && <p>Money may still be on {unread.map(({ networkName }) => networkName).join(", ")}.</p>}
          {searched.length > 0 && <p>Purser looked on {searched.join(", ")}.</p>}
          <p>{NOT_SEARCHED}</p>
        </div>
      </details>
    </div>
  );
}

/** Nothing is asked of another network until the click. */
export function Missing({ onWithdraw }: Props): ReactElement {
  const [search, setSearch] = useState<MoneySearch>();
  const { run, busy, error } = useAction();
  const look = async (): Promise<void> => {
    setSearch(undefined);
    setSearch(await ask("findMoney"));
  };
  return (
    <div className="stack missing">
      <div>
        <button type="button" className="link" disabled={busy} onClick={() => run(look)}>
          Sent it and can't see it?
        </button>
        {!search && (
          <p className="muted">
            <small>
              {busy
                ? "Looking on the other networks…"
                : "Looks on the other networks that Purser knows. Their public servers see this address."}
            </small>
          </p>
        )}
      </div>
      <Failure error={error} />
      {search && <Result search={search} onWithdraw={onWithdraw} />}
    </div>
  );
}
