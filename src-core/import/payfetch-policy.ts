import { existsSync } from "node:fs";
import { asObject } from "../invoice/decode.ts";
import { parseLine } from "../ipc/lines.ts";
import { type Policy, policySchema } from "../policy/schema.ts";
import { readText } from "../system/files.ts";
import type { TextEdit } from "../system/json-text.ts";

function leaves(value: unknown, path: string[]): TextEdit[] {
  const object = asObject(value);
  return object ? Object.entries(object).flatMap(([key, child]) => leaves(child, [...path, key])) : [{ path, value }];
}

/** payfetch's config.json as edits to Purser's. An unknown key is reported and left out, as payfetch ignored it. Undefined if it cannot be read. */
export function policyEditsOf(path: string, problem: (message: string) => void): TextEdit[] | undefined {
  if (!existsSync(path)) return [];
  const document = asObject(parseLine(readText(path)));
  if (!document) {
    problem(
      "config.json is not valid JSON, so no policy was imported. payfetch would have refused every payment with it.",
    );
    return undefined;
  }
  const skipped: string[] = [];
  for (const issue of policySchema.safeParse(document).error?.issues ?? []) {
    if (issue.code !== "unrecognized_keys") {
      problem(
        `config.json: "${issue.path.join(".")}" ${issue.message}, so no policy was imported. Put it right and import again.`,
      );
      return undefined;
    }
    for (const key of issue.keys) {
      skipped.push(`${[...issue.path, key].join(".")}.`);
      problem(
        `config.json: "${[...issue.path, key].join(".")}" is not a key of payfetch or of Purser, and was left out.`,
      );
    }
  }
  const edits = leaves(document, []).filter(
    (edit) => !skipped.some((prefix) => `${edit.path.join(".")}.`.startsWith(prefix)),
  );
  // payfetch runs its trust guard unless told not to, and Purser only when told to.
  const { enabled, mode } = asObject(asObject(document.guards)?.trust) ?? {};
  if (enabled === undefined && mode === "enforce") edits.push({ path: ["guards", "trust", "enabled"], value: true });
  else if (enabled === undefined)
    problem(
      "payfetch asked its trust guard for advice by default. Purser does not, unless guards.trust.enabled is true.",
    );
  return edits;
}

export function thirdPartiesOf({ guards }: Policy): string[] {
  const { host } = new URL(guards.baseUrl);
  return [
    ...(guards.trust.enabled
      ? [`The trust guard would send each URL that asks for payment, without its query, to ${host}.`]
      : []),
    ...(guards.safety.enabled ? [`The safety guard would send each tokenAddress that an agent names to ${host}.`] : []),
  ];
}
