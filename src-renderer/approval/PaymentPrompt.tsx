import { type ReactElement, useState } from "react";
import { dollars, shortHost } from "../../src-core/ipc/display.ts";
import type { ApprovalView } from "../../src-core/ipc/owner-methods.ts";
import { DEFAULT_GRANT_MINUTES } from "../../src-core/system/limits.ts";
import type { Prompt } from "../../src-main/bridge.ts";
import { draftOf, duration, readAmount, readDraft, TermsNotes, totalUsd } from "../shared/grant-terms.tsx";
import { showUsd } from "../shared/limits-form.tsx";
import { MoneyBadge } from "../shared/parts.tsx";
import { PaymentDetails } from "./Details.tsx";
import { Frame, Host } from "./Frame.tsx";

const SUGGESTED_MORE_USD = 2;

export function PaymentPrompt({ prompt, payment }: { prompt: Prompt; payment: ApprovalView }): ReactElement {
  const { setting } = prompt;
  const { amountUsd, upTo, host, test, obstacle } = payment;
  const spareUsd = totalUsd([setting.roomUsd, -amountUsd]);
  const [ticked, setTicked] = useState(false);
  const [typed, setTyped] = useState(showUsd(Math.min(SUGGESTED_MORE_USD, Math.max(spareUsd, 0))));
  const isOffered = spareUsd > 0 && (!obstacle || obstacle.grantLifts);
  const wantsMore = isOffered && ticked;
  const moreUsd = readAmount(typed);
  const terms = moreUsd
    ? readDraft(draftOf({ usd: totalUsd([amountUsd, moreUsd]), hosts: [host], maxPriceUsd: amountUsd }), setting)
    : "Enter an amount above zero, like 2.00.";
  const isPayable = wantsMore ? typeof terms !== "string" : !obstacle;

  const options = isOffered && (
    <>
      <div className="row">
        <label>
          <input type="checkbox" checked={ticked} onChange={({ target }) => setTicked(target.checked)} />
          And allow
        </label>
        $
        <input
          inputMode="decimal"
          aria-label="Dollars more"
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
        more here for {duration(DEFAULT_GRANT_MINUTES)}
      </div>
      {wantsMore && (
        <>
          <p className="muted">
            This agent may then pay this host up to {dollars(amountUsd)} at a time without asking, on top of your daily
            limits.
          </p>
          <TermsNotes terms={terms} setting={setting} />
        </>
      )}
    </>
  );
  return (
    <Frame
      prompt={prompt}
      badges={<MoneyBadge test={test} />}
      heading={
        <>
          <span className="amount">
            {upTo && <small>up to </small>}
            {dollars(amountUsd)}
          </span>{" "}
          <span className="host">
            <span className="muted">to </span>
            <Host name={shortHost(host, 56)} />
          </span>
        </>
      }
      label={`${upTo ? "up to " : ""}${dollars(amountUsd)}${wantsMore && moreUsd ? ` + ${dollars(moreUsd)} more` : ""}`}
      answer={isPayable ? { moreUsd: wantsMore ? moreUsd : undefined } : null}
      options={options}
    >
      <PaymentDetails approval={payment} />
    </Frame>
  );
}
