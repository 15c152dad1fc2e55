import { type ReactElement, useState } from "react";
import { dollars, shortHost } from "../../src-core/ipc/display.ts";
import type { ApprovalView } from "../../src-core/ipc/owner-methods.ts";
import { DEFAULT_GRANT_MINUTES } from "../../src-core/system/limits.ts";
import type { Prompt } from "../../src-main/bridge.ts";
import { draftOf, duration, readAmount, readDraft, TermsNotes, totalUsd } from "../shared/grant-terms.tsx";
import { showUsd } from "../shared/limits-form.tsx";
import { Check, MoneyBadge } from "../shared/parts.tsx";
import { PaymentDetails } from "./Details.tsx";
import { Frame, Host, PaymentHeading } from "./Frame.tsx";

const SUGGESTED_MORE_USD = 2;

export function PaymentPrompt({ prompt, payment }: { prompt: Prompt; payment: ApprovalView }): ReactElement {
  const { setting } = prompt;
  const { amountUsd, upTo, host, test, obstacle, history, mayStopAsking } = payment;
  const spareUsd = totalUsd([setting.roomUsd, -amountUsd]);
  const [extra, setExtra] = useState<"more" | "rule">();
  const [typed, setTyped] = useState(showUsd(Math.min(SUGGESTED_MORE_USD, Math.max(spareUsd, 0))));
  const isOffered = spareUsd > 0 && (!obstacle || obstacle.grantLifts);
  const wantsMore = isOffered && extra === "more";
  const stopAsking = mayStopAsking && extra === "rule";
  const moreUsd = readAmount(typed);
  const terms = moreUsd
    ? readDraft(draftOf({ usd: totalUsd([amountUsd, moreUsd]), hosts: [host], maxPriceUsd: amountUsd }), setting)
    : "Enter an amount above zero, like 2.00.";
  const isPayable = wantsMore ? typeof terms !== "string" : !obstacle;

  const box = (name: typeof extra, words: string): ReactElement => (
    <Check label={words} value={extra === name} onChange={(isOn) => setExtra(isOn ? name : undefined)} />
  );
  const rule = mayStopAsking && (
    <>
      {box("rule", `Don't ask again here, up to ${dollars(amountUsd)}`)}
      {stopAsking && (
        <p className="muted">
          For this agent at this host{test && ", and test money only"}. Your limits still apply. You can remove the rule
          on the Policy page.
        </p>
      )}
    </>
  );
  const more = isOffered && (
    <>
      <div className="row">
        {box("more", "And allow")}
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
      heading={<PaymentHeading upTo={upTo} amount={dollars(amountUsd)} to={<Host name={shortHost(host, 56)} />} />}
      caution={history.firstTime && "Never paid before"}
      label={`${upTo ? "up to " : ""}${dollars(amountUsd)}${wantsMore && moreUsd ? ` + ${dollars(moreUsd)} more` : ""}${stopAsking ? ", stop asking" : ""}`}
      answer={isPayable ? { moreUsd: wantsMore ? moreUsd : undefined, stopAsking } : null}
      options={
        (rule || more) && (
          <>
            {rule}
            {more}
          </>
        )
      }
    >
      <PaymentDetails approval={payment} />
    </Frame>
  );
}
