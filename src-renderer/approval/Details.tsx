import { type ReactElement, useEffect, useState } from "react";
import { dollars } from "../../src-core/ipc/display.ts";
import type { ApprovalView } from "../../src-core/ipc/owner-methods.ts";
import { Fact, Notice, Untrusted } from "../shared/parts.tsx";

function Words({ whose, text }: { whose: string; text: string | null }): ReactElement | null {
  return text ? (
    <figure className="words">
      <figcaption>{whose}</figcaption>
      <blockquote>
        <Untrusted text={text} clamped />
      </blockquote>
    </figure>
  ) : null;
}

function historyOf({ history: { firstTime, delivered, failed } }: ApprovalView): string {
  if (firstTime) return "You have never paid this host";
  return `${delivered} delivered${failed > 0 ? `, ${failed} not delivered` : ", none failed"}`;
}

export function TimeLeft({ until }: { until: number }): ReactElement {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 5000);
    return () => clearInterval(timer);
  }, []);
  return (
    <span className="muted figure left">{Math.min(60, Math.max(1, Math.ceil((until - now) / 60_000)))} min left</span>
  );
}

/** The only part that scrolls, so nothing in it can push the amount, the host or the buttons away. */
export function Details({ approval }: { approval: ApprovalView }): ReactElement {
  const {
    warnings,
    agent,
    mandate,
    reason,
    description,
    method,
    url,
    paidUrl,
    networkName,
    tokenAmount,
    payTo,
    leftTodayUsd,
    leftAfterUsd,
    guards,
  } = approval;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls has to be reachable by keyboard
    <section className="details" tabIndex={0} aria-label="Details">
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <dl>
        <Fact name="Asked by">
          <strong className="agent">
            <Untrusted text={agent} clamped />
          </strong>
          {mandate && <span className="muted">under mandate {mandate}</span>}
        </Fact>
      </dl>
      <Words whose="The agent says" text={reason} />
      <Words whose="The merchant says" text={description} />
      <dl>
        <Fact name="Left today">
          {dollars(leftTodayUsd)} now, <strong>{dollars(leftAfterUsd)}</strong> after this
        </Fact>
        <Fact name="History">{historyOf(approval)}</Fact>
        <Fact name="Network">
          {networkName} · {tokenAmount}
        </Fact>
        <Fact name="Payee">
          <span className="mono payee">{payTo}</span>
        </Fact>
        {guards.map(({ id, verdict, detail }) => (
          <Fact key={id} name={id === "trust" ? "Trust guard" : "Safety guard"}>
            {verdict}: {detail}
          </Fact>
        ))}
        <Fact name="Request">
          <span className="mono">
            <Untrusted text={`${method} ${url}`} />
          </span>
        </Fact>
        {paidUrl && (
          <Fact name="Redirects to">
            <span className="mono">
              <Untrusted text={paidUrl} />
            </span>
          </Fact>
        )}
      </dl>
    </section>
  );
}
