import { isDeepStrictEqual } from "node:util";
import { findNetwork } from "../money/catalog.ts";
import type { PolicyVersion } from "../policy/parse-policy.ts";
import { showPolicy } from "../policy/show-policy.ts";
import { UserError } from "../system/errors.ts";
import { type TextEdit, valueAt } from "../system/json-text.ts";

/** A form's change. `was` is the value that the form started from, as `showPolicy` gave it, or null if there was none. */
export interface FormEdit extends TextEdit {
  was?: unknown;
}

/** The file may name a network by its slug, and an agent in other capitals. */
const SAME_NAME: Readonly<Record<string, (name: string) => string | undefined>> = {
  networks: (name) => findNetwork(name)?.id,
  agents: (name) => name.toLowerCase(),
};

function asSpelt(path: TextEdit["path"], names: (group: string) => unknown): TextEdit["path"] {
  const [group = "", name, ...rest] = path.map(String);
  if (name === undefined || !Object.hasOwn(SAME_NAME, group)) return path;
  const plain = SAME_NAME[group] as (name: string) => unknown;
  return [group, Object.keys(names(group) ?? {}).find((other) => plain(other) === plain(name)) ?? name, ...rest];
}

function lacking(list: unknown[]): (entry: unknown) => boolean {
  const entries = new Set(list.map((entry) => JSON.stringify(entry)));
  return (entry) => !entries.has(JSON.stringify(entry));
}

/**
 * Turns a form's changes into edits of one version of the policy, so that whatever else that version says stays. A list gains
 * and loses only the entries that the owner added and removed. With `mustMatch`, any other value has to be what the form showed.
 */
export function mergeEdits({ text, policy }: PolicyVersion, edits: FormEdit[], mustMatch: boolean): TextEdit[] {
  const shown = showPolicy(policy);
  const merge = ({ path: formPath, value, was }: FormEdit): TextEdit => {
    const path = asSpelt(formPath, (group) => valueAt(text, [group]));
    const now = asSpelt(formPath, (group) => shown[group]).reduce<unknown>(
      (holder, key) => (holder && Object.hasOwn(holder, key) ? (holder as Record<string, unknown>)[key] : null),
      shown,
    );
    if (Array.isArray(was) && Array.isArray(value) && Array.isArray(now)) {
      const [isNew, isUnwanted] = [lacking(was), lacking(value)];
      // The file's own spelling of each entry is kept, and with it the comments beside it.
      const kept = ((valueAt(text, path) ?? now) as unknown[]).filter(
        (_, at) => isNew(now[at]) || !isUnwanted(now[at]),
      );
      // A URL's path is masked in `now`, so only the file's spelling shows that it is there already.
      const isMissing = lacking([...now, ...kept]);
      return { path, value: [...kept, ...value.filter((entry) => isNew(entry) && isMissing(entry))] };
    }
    if (mustMatch && was !== undefined && !isDeepStrictEqual(now, was) && !isDeepStrictEqual(now, value ?? null)) {
      throw new UserError(
        `"${formPath.join(".")}" was changed in config.json while you were editing it. Discard your changes to see what it is now.`,
      );
    }
    return { path, value };
  };
  // A file that lists no networks has the default one, which must not go when another is added.
  const needsDefault = edits.some(({ path }) => path[0] === "networks") && valueAt(text, ["networks"]) === undefined;
  const defaults = Object.fromEntries([...policy.networks.keys()].map((id) => [id, {}]));
  return [...(needsDefault ? [{ path: ["networks"], value: defaults }] : []), ...edits.map(merge)];
}
