import { create } from "zustand";
import type { NetworkView, PolicyEdit, PolicyForm } from "../../../src-core/ipc/owner-methods.ts";
import { type Draft, draftOf, editsOf } from "./draft.ts";

/** What was typed into one part of the forms, and the policy that the part showed when typing began. */
interface Touched {
  value: Draft[keyof Draft];
  base: PolicyForm;
}

type Unsaved = Partial<Record<keyof Draft, Touched>>;

/** It outlives the page, so a look at another page loses nothing. Parts that were not touched follow the file. */
export const useUnsaved = create<Unsaved>(() => ({}));

export function touch(changes: Partial<Draft>, policy: PolicyForm): void {
  const unsaved = { ...useUnsaved.getState() };
  for (const [part, value] of Object.entries(changes) as [keyof Draft, Touched["value"]][]) {
    const base = unsaved[part]?.base ?? policy;
    if (JSON.stringify(value) === JSON.stringify(draftOf(base)[part])) delete unsaved[part];
    else unsaved[part] = { value, base };
  }
  useUnsaved.setState(unsaved, true);
}

export function discard(): void {
  useUnsaved.setState({}, true);
}

export function draftWith(unsaved: Unsaved, policy: PolicyForm): Draft {
  const typed = Object.entries(unsaved).map(([part, { value }]) => [part, value]);
  return { ...draftOf(policy), ...Object.fromEntries(typed) };
}

export function unsavedEdits(unsaved: Unsaved, catalog: NetworkView[]): PolicyEdit[] {
  return Object.entries(unsaved).flatMap(([part, { value, base }]) =>
    editsOf({ ...draftOf(base), [part]: value }, base, catalog),
  );
}
