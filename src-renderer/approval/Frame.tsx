import { type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";
import { inOwnTime } from "../../src-core/ipc/owner-words.ts";
import { MAX_REASON_LENGTH } from "../../src-core/system/limits.ts";
import type { Approval, Prompt } from "../../src-main/bridge.ts";
import { APPROVE_KEY, isApproveKey } from "../shared/approve-key.ts";
import { askApproval } from "../shared/bridge.ts";
import { Badge, Failure, Notice, Notices } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { ago, useNow } from "../shared/use-now.ts";

/** A line breaks between labels, where it can. */
export function Host({ name }: { name: string }): ReactElement {
  const dot = name.indexOf(".") + 1;
  return dot === 0 ? (
    <span>{name}</span>
  ) : (
    <>
      {name.slice(0, dot)}
      <wbr />
      <Host name={name.slice(dot)} />
    </>
  );
}

/** How much would be paid, and to whom. */
export function PaymentHeading({
  upTo,
  amount,
  to,
}: {
  upTo: boolean;
  amount: ReactNode;
  to: ReactNode;
}): ReactElement {
  return (
    <>
      <span className="amount">
        {upTo && <small>up to </small>}
        {amount}
      </span>{" "}
      <span className="host">
        <span className="muted">to </span>
        {to}
      </span>
    </>
  );
}

function Queue({ queue, alike, approval }: Prompt): ReactElement {
  const place = queue.indexOf(approval.id);
  const step = (by: number, name: string, sign: string): ReactElement => (
    <button
      type="button"
      aria-label={name}
      onClick={() => askApproval("select", { id: queue.at((place + by) % queue.length) as string })}
    >
      {sign}
    </button>
  );
  return (
    <nav className="queue" aria-label="Waiting requests">
      {alike.length > 1 && (
        <button type="button" className="link" onClick={() => askApproval("gather", { ids: alike })}>
          See {alike.length} together
        </button>
      )}
      {step(-1, "Previous request", "‹")}
      <span className="figure muted">
        {place + 1} of {queue.length}
      </span>
      {step(1, "Next request", "›")}
    </nav>
  );
}

interface FrameProps {
  prompt: Prompt;
  badges: ReactNode;
  heading: ReactNode;
  /** What the owner should know of the host before anything else. */
  caution?: string | false;
  /** What follows "Approve" on the button. */
  label: string;
  /** Null while there is nothing that could be approved. */
  answer: Approval | null;
  /** What stays in sight above the buttons, where the window is tall enough. */
  options?: ReactNode;
  children: ReactNode;
}

/** What every prompt has. Only its middle scrolls, so nothing there can push the amount, the host or the buttons away. */
export function Frame({
  prompt,
  badges,
  heading,
  caution,
  label,
  answer,
  options,
  children,
}: FrameProps): ReactElement {
  const { approval, batch, balance, place, showing, armed, queue } = prompt;
  // A batch is in the order in which it was asked, so its first payment is the oldest and the first to end.
  const { id, kind, createdTs, expiresTs, obstacle } = approval;
  const shown = batch ?? [approval];
  const [awaited, warnings] = [shown.some((one) => one.awaited), [...new Set(shown.flatMap((one) => one.warnings))]];
  const { run, error } = useAction();
  const [note, setNote] = useState<string>();
  const now = useNow();
  const title = useRef<HTMLHeadingElement>(null);
  // The button that was just pressed is gone. The keyboard starts again from the top, on nothing that answers.
  useEffect(() => title.current?.focus(), []);
  useEffect(() => {
    // The second frame begins when the first is on screen.
    let frame = requestAnimationFrame(() => {
      frame = requestAnimationFrame(() => askApproval("painted", { showing }));
    });
    return () => cancelAnimationFrame(frame);
  }, [showing]);
  const approve = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    // It presses the button, so it does nothing while the button is off.
    const onKey = (event: KeyboardEvent): unknown => isApproveKey(event) && approve.current?.click();
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  }, []);
  const link = (name: string, work: () => Promise<unknown>): ReactElement => (
    <button type="button" className="link muted" disabled={!armed} onClick={() => run(work)}>
      {name}
    </button>
  );

  return (
    <>
      <header>
        {place && (
          <p className="machine" title={place}>
            On {approval.machine ? <strong>{place}</strong> : place}
          </p>
        )}
        <div className="top">
          <span className="row">{badges}</span>
          {queue.length > 1 && !batch && <Queue {...prompt} />}
        </div>
        <h1 ref={title} tabIndex={-1} aria-live="assertive">
          {heading}
        </h1>
        <p className="standing">
          {caution && <Badge tone="warn">{caution}</Badge>}
          <span className="muted">
            Balance <strong>{balance}</strong>
          </span>
        </p>
        <p className="muted when">
          Asked {ago(createdTs, now)} · {Math.min(60, Math.max(1, Math.ceil((expiresTs - now) / 60_000)))} min left
        </p>
        <p className={awaited ? "muted when" : "warn when"}>
          {awaited
            ? "The agent is waiting for your answer."
            : "The agent has stopped waiting. If you approve, tell it to retry."}
        </p>
      </header>
      <div className="middle">
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls has to be reachable by keyboard */}
        <section className="details" tabIndex={0} aria-label="Details">
          {obstacle && (
            <Notice tone="bad">
              {inOwnTime(obstacle.text)}
              {obstacle.grantLifts && options && " To pay it anyway, allow more below."}
            </Notice>
          )}
          <Notices tone="warn" texts={warnings} />
          {children}
        </section>
        {options && <div className="options">{options}</div>}
      </div>
      <footer>
        <Failure error={error} />
        {note !== undefined && (
          <input
            // biome-ignore lint/a11y/noAutofocus: the owner has just asked for this field
            autoFocus
            aria-label="Note to the agent"
            placeholder="If you deny, the agent is told this"
            maxLength={MAX_REASON_LENGTH}
            value={note}
            onChange={({ target }) => setNote(target.value)}
          />
        )}
        <div className="answers">
          <button
            type="button"
            disabled={!armed}
            onClick={() => run(() => askApproval("deny", { id, showing, note: note ?? "" }))}
          >
            {batch ? `Deny ${batch.length}` : "Deny"}
          </button>
          <button
            type="button"
            ref={approve}
            className="primary"
            aria-keyshortcuts={APPROVE_KEY.aria}
            data-key={APPROVE_KEY.shown}
            disabled={!armed || !answer}
            // Enter is what a person presses without looking. Space still works.
            onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
            onClick={() => run(() => askApproval("approve", { id, showing, ...answer }))}
          >
            Approve {label}
          </button>
        </div>
        <div className="more">
          {/* It keeps its place, or a double click would land on the next one. */}
          <button
            type="button"
            className="link muted"
            aria-expanded={note !== undefined}
            onClick={() => setNote(note === undefined ? "" : undefined)}
          >
            Add a note
          </button>
          {batch && link("One at a time", () => askApproval("select", { id }))}
          {!batch &&
            kind === "payment" &&
            link("Deny and block this host", () => askApproval("denyAndBlock", { id, showing }))}
          {!batch &&
            queue.length > 1 &&
            link(`Deny all ${queue.length}`, () => askApproval("denyAll", { ids: queue, note: note ?? "" }))}
        </div>
      </footer>
    </>
  );
}
