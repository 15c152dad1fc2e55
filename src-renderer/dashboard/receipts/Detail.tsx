import { type ReactElement, useEffect, useRef } from "react";
import { shortHost } from "../../../src-core/ipc/display.ts";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { ReceiptView } from "../../../src-core/ipc/views.ts";
import { ask } from "../../shared/bridge.ts";
import { Fact, Failure, MoneyBadge, moment, Untrusted } from "../../shared/parts.tsx";
import { Amount, Status } from "./Status.tsx";
import { useLive } from "./use-live.ts";

type Payment = NonNullable<ReceiptView["payment"]>;

const FINDINGS: Readonly<Record<string, string>> = {
  transfer: "Settled",
  nonce_used: "Nonce used; the maximum counts",
  expired: "Expired unused",
  cancelled: "Cancelled",
  imported: "Imported, not checked",
  counted: "Not decided; you counted it as spent",
};

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

function shortHash(hash: string): string {
  return `${hash.slice(0, 8)}…${hash.slice(-6)}`;
}

function ClaimAndFinding({
  payment: { merchantClaim: claim, chainFinding: finding },
  network,
}: {
  payment: Payment;
  network: string;
}): ReactElement {
  const said = claim?.success == null ? "Nothing" : claim.success ? "Settled" : "Failed";
  const txHash = finding?.txHash;
  return (
    <div className="versus">
      <div>
        <h3>Merchant's claim</h3>
        <p>{said}</p>
        {claim?.txHash && <p className="mono muted">{shortHash(claim.txHash)}</p>}
      </div>
      <div>
        <h3>Chain's finding</h3>
        <p>{finding ? FINDINGS[finding.kind] : "Nothing yet"}</p>
        {txHash && (
          <button
            type="button"
            className="link mono"
            title="Open the transaction in the explorer"
            onClick={() => ask("openLink", { kind: "tx", network, value: txHash })}
          >
            {shortHash(txHash)} ↗
          </button>
        )}
      </div>
    </div>
  );
}

function Facts({ receipt, networkName }: { receipt: ReceiptView; networkName: string | undefined }): ReactElement {
  const { agent, reason, merchantText, method, url, http, quote, rule, approval, mandate, receiptId, intentId } =
    receipt;
  const facts: [string, string | null | undefined, mono?: boolean][] = [
    ["Agent", agent],
    ["Agent says", reason],
    ["Merchant says", [merchantText.description, merchantText.reason].filter(Boolean).join(" · ")],
    ["Decided by", approval?.approvedBy ? `You, under ${rule}` : rule === "owner" ? "You" : rule],
    ["Mandate", mandate],
    ["Request", `${method} ${url}`.trim(), true],
    [
      "Answer",
      http &&
        `HTTP ${http.status}${http.bodyBytes === null ? "" : `, ${http.bodyBytes.toLocaleString("en-US")} bytes`}`,
    ],
    ["Network", quote && `${networkName} · ${quote.symbol}`],
    ["Payee", quote?.payTo, true],
    ["Intent", intentId, true],
    ["Receipt", receiptId, true],
  ];
  return (
    <dl>
      {facts.map(([name, text, mono]) =>
        text ? (
          <Fact key={name} name={name}>
            <span className={mono ? "mono" : undefined}>
              <Untrusted text={text} clamped={!mono} />
            </span>
          </Fact>
        ) : null,
      )}
    </dl>
  );
}

export function Detail({ id, state, onClose }: { id: string; state: OwnerState; onClose(): void }): ReactElement {
  const { value, error } = useLive(id, state.records, () => ask("receipt", { id }));
  const pane = useRef<HTMLElement>(null);
  useEffect(() => pane.current?.focus(), []);
  const receipt = value?.receipt;
  return (
    <aside
      ref={pane}
      tabIndex={-1}
      className="detail stack"
      aria-label="Receipt"
      onKeyDown={({ key }) => key === "Escape" && onClose()}
    >
      <div className="row">
        <span className="grow row">
          {receipt && <Status receipt={receipt} />}
          {receipt?.quote && <MoneyBadge test={receipt.test} />}
        </span>
        <button type="button" className="link muted" onClick={onClose}>
          Close
        </button>
      </div>
      <Failure error={error} />
      {receipt && (
        <>
          <h2>
            <span className="large">
              <Amount receipt={receipt} />
            </span>{" "}
            <bdi>{shortHost(receipt.host, 64)}</bdi>
          </h2>
          <p className="muted">{moment(receipt.ts)}</p>
          {receipt.denyCode && receipt.explanation && (
            <p>
              <span className="muted">The agent was told: </span>
              <Untrusted text={receipt.explanation} />
            </p>
          )}
          {receipt.payment && receipt.quote && (
            <ClaimAndFinding payment={receipt.payment} network={receipt.quote.networkId} />
          )}
          <h3>Timeline</h3>
          <ol className="timeline">
            {value.timeline.map(({ ts, text }, index) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: records are only ever added at the end
              <li key={index}>
                <span className="muted figure">{CLOCK.format(ts)}</span>
                <span>{text}</span>
              </li>
            ))}
          </ol>
          <Facts
            receipt={receipt}
            networkName={state.catalog.find((network) => network.id === receipt.quote?.networkId)?.name}
          />
        </>
      )}
    </aside>
  );
}
