import type { ReactElement } from "react";
import { dollars } from "../../src-core/ipc/display.ts";
import type { GrantInput } from "../../src-core/ipc/views.ts";
import { DEFAULT_GRANT_MINUTES } from "../../src-core/system/limits.ts";
import type { GrantSetting } from "../../src-main/bridge.ts";
import { readUsd, showUsd } from "./limits-form.tsx";
import { type Binding, binder, Choice, Field, Notice } from "./parts.tsx";

/** A grant's terms as they were typed. */
export type GrantDraft = Record<keyof GrantInput, string>;

const USUAL_MINUTES = [15, 60, 4 * 60, 24 * 60, 7 * 24 * 60];

export function draftOf({ usd, hosts = [], maxPriceUsd, minutes }: Partial<GrantInput>): GrantDraft {
  return {
    usd: showUsd(usd),
    hosts: hosts.join(", "),
    maxPriceUsd: showUsd(maxPriceUsd),
    minutes: String(minutes ?? DEFAULT_GRANT_MINUTES),
  };
}

/** An amount above zero, if that is what was typed. */
export function readAmount(text: string): number | undefined {
  const usd = readUsd(text);
  return typeof usd === "number" && usd > 0 ? usd : undefined;
}

/** The terms, or what to put right first. */
export function readDraft(draft: GrantDraft, { roomUsd }: GrantSetting): Required<GrantInput> | string {
  const [usd, price] = [readAmount(draft.usd), readAmount(draft.maxPriceUsd)];
  const hosts = draft.hosts.split(/[\s,]+/).filter(Boolean);
  if (!usd) return "Enter the total as an amount above zero, like 5.00.";
  if (usd > roomUsd)
    return `Your limit on all grants together leaves room for ${dollars(roomUsd)}. Lower the total, or end a grant.`;
  if (!price) return "Enter the most for one payment as an amount above zero, like 0.25.";
  if (hosts.length === 0) return "Name a host where it may be spent, like api.example.com.";
  const odd = hosts.find((host) => host.includes("/"));
  if (odd) return `Give only the host's name, like api.example.com, in place of ${odd}.`;
  return { usd, hosts, maxPriceUsd: Math.min(usd, price), minutes: Number(draft.minutes) };
}

export function duration(minutes: number): string {
  const [count, unit] =
    minutes % 1440 === 0 ? [minutes / 1440, "day"] : minutes % 60 === 0 ? [minutes / 60, "hour"] : [minutes, "minute"];
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}

/** Each of the owner's usual limits that these terms go beyond. */
export function capsPassed({ usd, maxPriceUsd }: Required<GrantInput>, { caps }: GrantSetting): string[] {
  return [
    caps && usd > caps.dailyUsd && `${dollars(caps.dailyUsd)} a day`,
    caps && usd > caps.perHostDailyUsd && `${dollars(caps.perHostDailyUsd)} a day at one host`,
    caps && maxPriceUsd > caps.perCallUsd && `${dollars(caps.perCallUsd)} for one payment`,
  ].filter((limit) => typeof limit === "string");
}

/** What is wrong with the terms, or what the owner should know before giving them. */
export function TermsNotes({
  terms,
  setting,
}: {
  terms: Required<GrantInput> | string;
  setting: GrantSetting;
}): ReactElement {
  if (typeof terms === "string") return <Notice tone="plain">{terms}</Notice>;
  const passed = capsPassed(terms, setting);
  const isWide = terms.hosts.some((host) => host.startsWith("*"));
  return (
    <>
      {passed.length > 0 && (
        <Notice tone="warn">
          This goes beyond your usual {passed.length > 1 ? "limits" : "limit"} of{" "}
          {new Intl.ListFormat("en-GB").format(passed)}.
        </Notice>
      )}
      {setting.todayUsd !== undefined && terms.usd > setting.todayUsd && (
        <Notice tone="warn">
          Today's money covers only {dollars(setting.todayUsd)} of this. A grant does not raise the reserve's allowance.
        </Notice>
      )}
      {isWide && <Notice tone="warn">A * allows every host whose name ends that way.</Notice>}
    </>
  );
}

export const WHAT_A_GRANT_DOES = "The agent spends it without asking you, on top of your daily limits.";

export function GrantFields({ value: draft, onChange }: Binding<GrantDraft>): ReactElement {
  const bind = binder(draft, (changes) => onChange({ ...draft, ...changes }));
  const times = [...new Set([...USUAL_MINUTES, Number(draft.minutes)])].sort((a, b) => a - b);
  return (
    <div className="stack">
      <div className="row end">
        <Field kind="usd" label="Total" {...bind("usd")} />
        <Field kind="usd" label="Most per payment" {...bind("maxPriceUsd")} />
        <Choice label="Ends after" options={times.map((time) => [String(time), duration(time)])} {...bind("minutes")} />
      </div>
      <Field label="Only at these hosts" placeholder="api.example.com, other.example.com" {...bind("hosts")} />
    </div>
  );
}

/** Added in whole micro-dollars, since fractions do not add up exactly. */
export function totalUsd(amounts: readonly number[]): number {
  return amounts.reduce((sum, usd) => sum + Math.round(usd * 1e6), 0) / 1e6;
}
