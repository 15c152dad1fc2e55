import { type ReactElement, useEffect } from "react";
import { create } from "zustand";
import { dollars, shortHost } from "../../src-core/ipc/display.ts";
import type { Prompt } from "../../src-main/bridge.ts";
import { askApproval } from "../shared/bridge.ts";
import { Failure, MoneyBadge, mount } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { Details, TimeLeft } from "./Details.tsx";
import "./approval.css";

const usePrompt = create<{ prompt: Prompt | null }>(() => ({ prompt: null }));
const show = (prompt: Prompt | null): void => usePrompt.setState({ prompt });
window.purser.on("prompt", show);
void askApproval("prompt").then(show);

/** A line breaks between labels, where it can. */
function Host({ name }: { name: string }): ReactElement {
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

function Queue({ queue, id }: { queue: string[]; id: string }): ReactElement {
  const place = queue.indexOf(id);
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
      {step(-1, "Previous request", "‹")}
      <span className="figure muted">
        {place + 1} of {queue.length}
      </span>
      {step(1, "Next request", "›")}
    </nav>
  );
}

function Request({ prompt: { approval, showing, armed, queue } }: { prompt: Prompt }): ReactElement {
  const { id, amountUsd, upTo, host, test } = approval;
  const { run, error } = useAction();
  useEffect(() => {
    // The second frame begins when the first is on screen.
    let frame = requestAnimationFrame(() => {
      frame = requestAnimationFrame(() => askApproval("painted", { showing }));
    });
    return () => cancelAnimationFrame(frame);
  }, [showing]);

  return (
    <>
      <header>
        <div className="top">
          <MoneyBadge test={test} />
          {queue.length > 1 && <Queue queue={queue} id={id} />}
        </div>
        <h1 aria-live="assertive">
          <span className="amount">
            {upTo && <small>up to </small>}
            {dollars(amountUsd)}
          </span>{" "}
          <span className="host">
            <span className="muted">to </span>
            <Host name={shortHost(host, 56)} />
          </span>
        </h1>
      </header>
      <Details approval={approval} />
      <footer>
        <Failure error={error} />
        <div className="answers">
          <button type="button" onClick={() => run(() => askApproval("deny", { id }))}>
            Deny
          </button>
          <button
            type="button"
            className="primary"
            disabled={!armed}
            // Enter is what a person presses without looking. Space still works.
            onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
            onClick={() => run(() => askApproval("approve", { id, showing }))}
          >
            Approve {upTo && "up to "}
            {dollars(amountUsd)}
          </button>
        </div>
        <div className="more">
          <button type="button" className="link muted" onClick={() => run(() => askApproval("denyAndBlock", { id }))}>
            Deny and block this host
          </button>
          {queue.length > 1 && (
            <button
              type="button"
              className="link muted"
              onClick={() => run(() => askApproval("denyAll", { ids: queue }))}
            >
              Deny all {queue.length}
            </button>
          )}
          <TimeLeft until={approval.expiresTs} />
        </div>
      </footer>
    </>
  );
}

function Approval(): ReactElement {
  const { prompt } = usePrompt();
  // Each request gets buttons of its own, so a press that began on one cannot end on the next.
  return (
    <main className="approval">
      {prompt ? (
        <Request key={prompt.approval.id} prompt={prompt} />
      ) : (
        <h1 className="empty muted">Nothing is waiting</h1>
      )}
    </main>
  );
}

mount(<Approval />);
