import { UserError } from "../system/errors.ts";
import type { Environment } from "../system/platform.ts";
import type { RunLimits } from "./hello.ts";

/** How `purser run` tells the processes under it of itself. */
export const RUN_VARIABLE = "PURSER_RUN";
export const PROXY_USER = "purser-run";
/** A request with this header has its 402 passed on, because its sender sees to the payment. The proxy removes it. */
export const PASS_HEADER = "purser-pass";

export interface RunNote {
  /** One for each run that the process is under, outermost first. */
  runs: RunLimits[];
  /** What the variables that the run sets were before. Null stands for one that was not set. */
  outside: Record<string, string | null>;
}

export function runNoteOf(environment: Environment): RunNote | undefined {
  const text = environment[RUN_VARIABLE];
  if (!text) return undefined;
  try {
    const { runs, outside } = JSON.parse(text) as RunNote;
    return { runs: [...runs], outside: { ...outside } };
  } catch {
    throw new UserError(`${RUN_VARIABLE} cannot be read. Only \`purser run\` should set it.`);
  }
}

/** The environment with the user's own proxy and roots. A core outlives a run, and its requests must not come back to it. */
export function outsideRun(environment: Environment): Environment {
  const entries = Object.entries({ ...environment, ...runNoteOf(environment)?.outside });
  // A program may hand on the proxy's variables and drop the note.
  const isKept = (entry: [string, string | null | undefined]): entry is [string, string] =>
    typeof entry[1] === "string" && !entry[1].startsWith(`http://${PROXY_USER}:`);
  return Object.fromEntries(entries.filter(isKept));
}
