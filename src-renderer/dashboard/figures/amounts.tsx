import type { ReactElement, ReactNode } from "react";
import { dollars } from "../../../src-core/ipc/display.ts";
import { type Days, suitsPercent } from "../receipts/dates.ts";
import "./figures.css";

const placesOf = (usd: number): number => dollars(usd).split(".")[1]?.length ?? 0;

export function mostPlaces(amounts: number[]): number {
  return Math.max(2, ...amounts.map(placesOf));
}

/** In a column whose longest amount has `places` decimals, it keeps the points under one another. */
export function Aligned({
  usd,
  places,
  children,
}: {
  usd: number;
  places: number;
  children?: ReactNode;
}): ReactElement {
  return (
    <span className="figure" style={{ paddingRight: `${Math.max(0, places - placesOf(usd))}ch` }}>
      {children ?? dollars(usd)}
    </span>
  );
}

/** A headline amount, with the cents and what is below them set smaller. */
export function Big({ usd }: { usd: number }): ReactElement {
  const [whole, fraction] = dollars(usd).split(".");
  return (
    <span className="big figure">
      {whole}
      <span>.{fraction}</span>
    </span>
  );
}

export function Change({ usd, beforeUsd, before }: { usd: number; beforeUsd: number; before: Days }): ReactElement {
  if (dollars(usd) === dollars(beforeUsd)) return <span className="badge change plain">No change</span>;
  if (beforeUsd === 0) return <span className="badge change warn">New</span>;
  const isUp = usd > beforeUsd;
  // Only a fall to nothing is 100%.
  const percent = Math.min(
    Math.round((100 * Math.abs(usd - beforeUsd)) / beforeUsd),
    isUp || usd === 0 ? Infinity : 99,
  );
  const [size, tone] = suitsPercent(before)
    ? [`${percent === 0 ? "<1" : percent.toLocaleString("en-US")}%`, isUp ? "warn" : "good"]
    : [dollars(Math.abs(usd - beforeUsd)), "plain"];
  return (
    <span className={`badge change figure ${tone}`}>
      <span aria-hidden="true">{isUp ? "↑" : "↓"}</span>
      <span className="unseen">{isUp ? "Up" : "Down"}</span> {size}
    </span>
  );
}
