import { type ReactElement, type ReactNode, useEffect, useId, useRef, useState } from "react";
import { createRoot } from "react-dom/client";
import { explainFailure } from "../../src-core/ipc/owner-words.ts";
import { neutralise } from "../../src-core/system/inert.ts";
import { ask } from "./bridge.ts";
import { Explanation } from "./Explanation.tsx";
import { useAction } from "./use-action.ts";
import "./base.css";

export type Tone = "plain" | "good" | "warn" | "bad" | "info";

/** A button's name, and what it does. */
export type Way = [name: string, go: () => unknown];

export function mount(page: ReactElement): void {
  createRoot(document.getElementById("root") as HTMLElement).render(page);
}

/** Text that an agent or a merchant chose. It cannot reorder or hide what stands around it. */
export function Untrusted({ text, clamped }: { text: string; clamped?: boolean }): ReactElement {
  const shown = neutralise(text);
  return clamped ? (
    <bdi className="clamped" title={shown}>
      {shown}
    </bdi>
  ) : (
    <bdi>{shown}</bdi>
  );
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactElement {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function MoneyBadge({ test }: { test: boolean }): ReactElement {
  return <Badge tone={test ? "info" : "warn"}>{test ? "Test money" : "Real money"}</Badge>;
}

function WayButton({ way: [name, go] }: { way: Way }): ReactElement {
  return (
    <button type="button" onClick={go}>
      {name}
    </button>
  );
}

interface NoticeProps {
  tone: Tone;
  children: ReactNode;
  /** One plain button. Anything else goes in `actions`. */
  remedy?: Way;
  actions?: ReactNode;
}

export function Notice({ tone, children, remedy, actions }: NoticeProps): ReactElement {
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <div>{children}</div>
      {(remedy || actions) && <div className="row">{remedy ? <WayButton way={remedy} /> : actions}</div>}
    </div>
  );
}

export function Notices({ tone, texts }: { tone: Tone; texts: string[] }): ReactElement[] {
  return texts.map((text) => (
    <Notice key={text} tone={tone}>
      {text}
    </Notice>
  ));
}

export function Failure({ error }: { error: string | null }): ReactElement | null {
  return error ? (
    <Notice tone="bad">
      <Explanation {...explainFailure(error)} />
    </Notice>
  ) : null;
}

export function Fact({ name, children }: { name: string; children: ReactNode }): ReactElement {
  return (
    <div className="fact">
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function Card({ title, hint, children }: { title: string; hint?: string; children: ReactNode }): ReactElement {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {hint && <p className="muted">{hint}</p>}
      {children}
    </section>
  );
}

export interface Binding<T = string> {
  value: T;
  onChange(value: T): void;
}

/** Ties fields to the parts of `values`: `<Field {...bind("name")} />`. */
export function binder<T>(
  values: T,
  change: (changes: Partial<T>) => void,
): <K extends keyof T>(key: K) => Binding<T[K]> {
  return (key) => ({
    value: values[key],
    onChange: (value) => change({ [key]: value } as unknown as Partial<T>),
  });
}

interface FieldProps extends Binding {
  label: string;
  kind?: "text" | "usd" | "lines" | "password" | "date" | "search";
  placeholder?: string;
}

export function Field({ label, value, onChange, kind = "text", placeholder }: FieldProps): ReactElement {
  const id = useId();
  const shared = {
    id,
    value,
    placeholder,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  return (
    <div className={`field ${kind}`}>
      <label htmlFor={id}>{label}</label>
      {kind === "lines" ? (
        <textarea rows={3} {...shared} />
      ) : (
        <input
          type={kind === "usd" ? "text" : kind}
          inputMode={kind === "usd" ? "decimal" : undefined}
          autoComplete="off"
          {...shared}
        />
      )}
    </div>
  );
}

export interface ChoiceProps<T> extends Binding<T> {
  label: string;
  options: [T, string][];
}

export function Choice<T extends string>({ label, value, options, onChange }: ChoiceProps<T>): ReactElement {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <select id={id} value={value} onChange={({ target }) => onChange(target.value as T)}>
        {options.map(([option, name]) => (
          <option key={option} value={option}>
            {neutralise(name)}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Check({ label, value, onChange }: Binding<boolean> & { label: string }): ReactElement {
  return (
    <label className="check">
      <input type="checkbox" checked={value} onChange={({ target }) => onChange(target.checked)} />
      {label}
    </label>
  );
}

/** It keeps the keyboard inside itself, and Escape closes it. */
export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children: ReactNode;
}): ReactElement {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => ref.current?.showModal(), []);
  return (
    <dialog ref={ref} onClose={onClose} aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

/** The last row of a dialog: the way back, and then any button that goes on. */
export function Foot({ back, children }: { back: Way; children?: ReactNode }): ReactElement {
  return (
    <div className="row right">
      <WayButton way={back} />
      {children}
    </div>
  );
}

interface FormProps {
  action: string;
  /** What the button says meanwhile, where that takes seconds. */
  working?: string;
  disabled?: boolean;
  back: Way;
  onSubmit(): Promise<unknown>;
  className?: string;
  children: ReactNode;
}

/** A dialog's form. A failure leaves what was typed. */
export function Form(props: FormProps): ReactElement {
  const { action, working = action, disabled, back, onSubmit, className = "", children } = props;
  const { submit, busy, error } = useAction();
  return (
    <form className={`stack ${className}`} onSubmit={submit(onSubmit)}>
      {children}
      <Failure error={error} />
      <Foot back={back}>
        <button type="submit" className="primary" disabled={busy || disabled}>
          {busy ? working : action}
        </button>
      </Foot>
    </form>
  );
}

export function CopyButton({ text, children }: { text: string; children: ReactNode }): ReactElement {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await ask("copy", { text });
    setCopied(true);
    setTimeout(setCopied, 1500, false);
  };
  return (
    <button type="button" onClick={copy} aria-live="polite">
      {copied ? "Copied" : children}
    </button>
  );
}

const MOMENT = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  year: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});

export function moment(ts: number): string {
  return MOMENT.format(ts);
}

/** As a `ref`, it brings its element into sight when that appears. */
export function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}
