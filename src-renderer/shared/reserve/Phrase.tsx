import { type ReactElement, type SyntheticEvent, useId } from "react";
import { type Binding, Foot, Notice } from "../parts.tsx";
import "./reserve.css";

/** Any program can read the clipboard, so the phrase cannot be copied, cut or dragged out of a window. */
const refuse = (event: SyntheticEvent): void => event.preventDefault();
const STAYS_HERE = { onCopy: refuse, onCut: refuse, onDragStart: refuse };

export function ShownPhrase({ phrase }: { phrase: string }): ReactElement {
  const words = phrase.split(" ").map((word, index) => ({ word, place: index + 1 }));
  return (
    <ol className="phrase" aria-label="The phrase" {...STAYS_HERE}>
      {words.map(({ word, place }) => (
        <li key={place}>{word}</li>
      ))}
    </ol>
  );
}

export function PhraseField({ value, onChange }: Binding): ReactElement {
  const id = useId();
  const count = value.match(/\p{L}+/gu)?.length ?? 0;
  return (
    <div className="field typed-phrase">
      <label htmlFor={id}>The 12 words, in order</label>
      <textarea
        id={id}
        rows={3}
        value={value}
        autoComplete="off"
        spellCheck={false}
        aria-describedby={`${id}count`}
        onChange={({ target }) => onChange(target.value)}
        {...STAYS_HERE}
      />
      <small id={`${id}count`} className="muted">
        {count} of 12 typed. Purser does not keep them.
      </small>
    </div>
  );
}

/** Takes the place of whatever would show or ask for a phrase, also in a dialog that was open when the alarm rang. */
export function NoPhrase({ why, onClose }: { why: string; onClose(): void }): ReactElement {
  return (
    <>
      <Notice tone="bad">{why}</Notice>
      <Foot back={["Close", onClose]} />
    </>
  );
}
