import { type KeyboardEvent, type ReactElement, useState } from "react";
import { dollars } from "../../../src-core/ipc/display.ts";
import type { SpendingGroup } from "../../../src-core/ipc/receipt-methods.ts";
import { DATE } from "../receipts/dates.ts";
import "./figures.css";

/** The chart has a colour for this many groups, and grey for the rest. */
export const COLOURED_GROUPS = 5;

export function colourOf({ name }: SpendingGroup, index: number): string {
  return name === null || index >= COLOURED_GROUPS ? "var(--edge)" : `var(--series-${index + 1})`;
}

/** The first round amount that is not below `usd`. Its half is round too. */
function scaleFor(usd: number): number {
  if (usd === 0) return 1;
  const power = 10 ** Math.floor(Math.log10(usd));
  return Math.max(0.00001, power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= usd) ?? 10));
}

interface Props {
  midnights: number[];
  /** Undefined when nothing was spent. */
  money: Pick<SpendingGroup, "byDay" | "groups"> | undefined;
  onDay(midnight: number): void;
}

/** A bar for each day, split by group. It is one stop for Tab, and the arrow keys move between the days. */
export function DayChart({ midnights, money, onDay }: Props): ReactElement {
  const days = midnights.slice(0, -1).map((ts, index) => ({ ts, usd: money?.byDay[index] ?? 0 }));
  const [focused, setFocused] = useState<number>();
  const stop = days.find(({ ts }) => ts === focused) ?? days.at(-1);
  const scale = scaleFor(Math.max(0, ...days.map(({ usd }) => usd)));
  const move = (event: KeyboardEvent<HTMLElement>): void => {
    const { previousElementSibling, nextElementSibling } = event.currentTarget;
    ({ ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling })[event.key as "ArrowLeft"]
      ?.closest("button")
      ?.focus();
  };
  const dates = [...new Set([days[0], days[Math.floor((days.length - 1) / 2)], days.at(-1)])];
  return (
    <div className="chart">
      <p className="scale muted figure">
        {[scale, scale / 2, 0].map((usd) => (
          <span key={usd}>{usd === 0 ? "$0" : dollars(usd)}</span>
        ))}
      </p>
      <fieldset className="bars" aria-label="Spending by day">
        {days.map((day, index) => {
          const words = `${DATE.format(day.ts)}: ${dollars(day.usd)}`;
          return (
            <button
              key={day.ts}
              type="button"
              aria-label={words}
              data-side={index < days.length / 2 ? "left" : "right"}
              tabIndex={day === stop ? 0 : -1}
              onFocus={() => setFocused(day.ts)}
              onKeyDown={move}
              onClick={() => onDay(day.ts)}
            >
              {day.usd > 0 && (
                <span className="bar" style={{ height: `${(100 * day.usd) / scale}%` }}>
                  {money?.groups.map((group, rank) => (
                    <span
                      key={JSON.stringify(group.name)}
                      style={{ flex: (100 * (group.byDay[index] ?? 0)) / day.usd, background: colourOf(group, rank) }}
                    />
                  ))}
                </span>
              )}
            </button>
          );
        })}
      </fieldset>
      <p className="dates muted">{dates.map((day) => day && <span key={day.ts}>{DATE.format(day.ts)}</span>)}</p>
    </div>
  );
}
