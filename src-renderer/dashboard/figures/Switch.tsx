import type { ReactElement } from "react";
import type { ChoiceProps } from "../../shared/parts.tsx";
import "./figures.css";

/** A few ways to see the same figures, side by side. */
export function Switch<T extends string>({ label, value, options, onChange }: ChoiceProps<T>): ReactElement {
  return (
    <fieldset className="switch" aria-label={label}>
      {options.map(([option, name]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}
