import type { ReactElement } from "react";
import type { PolicyForm } from "../../src-core/ipc/owner-methods.ts";
import { Field } from "./parts.tsx";

/** What was typed, by the policy key that it sets. */
export type Limits = Record<(typeof FIELDS)[number][0], string>;

const FIELDS = [
  ["approval.thresholdUsd", "Ask me above"],
  ["caps.perCallUsd", "Most for one payment"],
  ["caps.dailyUsd", "Most in a day"],
  ["caps.perHostDailyUsd", "Most for one host in a day"],
  ["caps.totalUsd", "Most ever"],
] as const;

export function showUsd(usd: number | null | undefined): string {
  return usd == null
    ? ""
    : usd.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 6, useGrouping: false });
}

/** Anything but a plain amount is passed on as typed, and the core says what is wrong with it. */
export function readUsd(text: string): number | string {
  return /^(\d+\.?\d*|\.\d+)$/.test(text.trim()) ? Number(text) : text;
}

export function limitsOf({ approval, caps }: PolicyForm): Limits {
  return {
    "approval.thresholdUsd": showUsd(approval.thresholdUsd),
    "caps.perCallUsd": showUsd(caps.perCallUsd),
    "caps.dailyUsd": showUsd(caps.dailyUsd),
    "caps.perHostDailyUsd": showUsd(caps.perHostDailyUsd),
    "caps.totalUsd": showUsd(caps.totalUsd),
  };
}

export function limitValues(limits: Limits): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(limits).map(([key, text]) => [
      key,
      key === "caps.totalUsd" && text.trim() === "" ? null : readUsd(text),
    ]),
  );
}

/** The core names a key, and the owner knows it by its label. */
export function withLabels(message: string | null): string | null {
  return FIELDS.reduce((text, [key, label]) => text?.replaceAll(key, label) ?? null, message);
}

export function LimitFields({ limits, onChange }: { limits: Limits; onChange(limits: Limits): void }): ReactElement {
  return (
    <div className="fields">
      {FIELDS.map(([key, label]) => (
        <Field
          key={key}
          kind="usd"
          label={label}
          value={limits[key]}
          placeholder={key === "caps.totalUsd" ? "No limit" : undefined}
          onChange={(text) => onChange({ ...limits, [key]: text })}
        />
      ))}
    </div>
  );
}
