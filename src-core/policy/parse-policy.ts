import { closest, distance } from "fastest-levenshtein";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  visit,
} from "jsonc-parser";
import type * as z from "zod";
import { UserError } from "../system/errors.ts";
import { MAX_POLICY_BYTES, MAX_POLICY_DEPTH } from "../system/limits.ts";
import { maskUrl } from "./mask-urls.ts";
import { type Policy, policyJsonSchema, policySchema } from "./schema.ts";

export type ParsedPolicy = { policy: Policy } | { problem: string };

/** A policy, with the text that it was read from. */
export interface PolicyVersion {
  text: string;
  policy: Policy;
}

type Path = readonly PropertyKey[];
type JsonSchema = z.core.JSONSchema.BaseSchema;

const SYNTAX_FIXES: Readonly<Record<string, string>> = {
  InvalidSymbol: 'this is not JSON. Put keys and text in straight double quotes ("), and write amounts like 0.50',
  InvalidNumberFormat: "this is not a number. Write amounts like 0.50",
  PropertyNameExpected: "a key in double quotes is expected. If this is an amount, write it with a point, like 0.50",
  ValueExpected: "a value is missing",
  ColonExpected: "a colon is missing after the key",
  CommaExpected: "a comma is missing before this",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "there is text after the closing }",
  UnexpectedEndOfString: "a closing quote is missing",
  UnexpectedEndOfComment: "a comment is not closed with */",
};

function place(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** Each key is spelt as JSON has it, so that a line break in one stays on the line. */
function nameOf(path: Path): string {
  return path
    .map((part) => (typeof part === "number" ? `[${part}]` : `.${JSON.stringify(maskUrl(String(part))).slice(1, -1)}`))
    .join("")
    .replace(/^\./, "");
}

/** A first pass, for what the tree would hide: a repeated key, and nesting deep enough to overflow the parser. */
function checkStructure(text: string): void {
  const open: Set<string>[] = [];
  const begin = (offset: number): void => {
    if (open.push(new Set()) > MAX_POLICY_DEPTH) {
      throw new UserError(`${place(text, offset)}: nested over ${MAX_POLICY_DEPTH} levels deep`);
    }
  };
  const end = (): void => void open.pop();
  visit(text, {
    onObjectBegin: begin,
    onArrayBegin: begin,
    onObjectEnd: end,
    onArrayEnd: end,
    onObjectProperty(key, offset, _length, _line, _column, path) {
      const keys = open.at(-1);
      if (keys?.has(key)) {
        throw new UserError(`${place(text, offset)}: "${nameOf([...path(), key])}" appears twice. Keep one`);
      }
      keys?.add(key);
    },
  });
}

function readTree(text: string): Node {
  if (text.length > MAX_POLICY_BYTES) throw new UserError(`is over ${MAX_POLICY_BYTES / 1024} KiB`);
  if (text.trim() === "")
    throw new UserError("is empty, or was caught half-written. Save it again; {} means the defaults");
  checkStructure(text);
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (tree && !first) return tree;
  const fix = (first && SYNTAX_FIXES[printParseErrorCode(first.error)]) ?? "this is not valid JSON";
  const cutShort = errors.some(({ offset }) => offset >= text.trimEnd().length);
  throw new UserError(`${place(text, first?.offset ?? 0)}: ${fix}${cutShort ? ". The file may be half-written" : ""}`);
}

function childSchema(schema: JsonSchema | undefined, part: PropertyKey): JsonSchema | undefined {
  const child =
    typeof part === "number" ? schema?.items : (schema?.properties?.[String(part)] ?? schema?.additionalProperties);
  return typeof child === "object" && !Array.isArray(child) ? child : undefined;
}

/** The key that was probably meant: a near spelling in the same place, or the same name in another. */
function suggestion(path: Path, key: string): string {
  const root = policyJsonSchema();
  const siblings = Object.keys(path.reduce(childSchema, root)?.properties ?? {});
  const near = closest(key, siblings) ?? "";
  const sameStart = siblings.find((sibling) => key.length > 3 && sibling.toLowerCase().startsWith(key.toLowerCase()));
  if (distance(key.toLowerCase(), near.toLowerCase()) <= Math.max(2, key.length / 4)) return `Did you mean "${near}"?`;
  if (sameStart) return `Did you mean "${sameStart}"?`;
  const home = Object.keys(root.properties ?? {}).find((name) => childSchema(root, name)?.properties?.[key]);
  if (home) return `It belongs inside "${home}".`;
  return root.properties?.[key] ? "It belongs at the top level." : `The keys here are ${siblings.join(", ")}.`;
}

/** Names the value that a problem is about. `holder` is where it stands in the text, or where it should. */
type Subject = (path: Path, holder: Node | undefined) => string;

function describeIssue(issue: z.core.$ZodIssue, tree: Node, subjectOf: Subject): string {
  const unknownKey = issue.code === "unrecognized_keys" ? issue.keys[0] : undefined;
  const path = (unknownKey === undefined ? issue.path : [...issue.path, unknownKey]) as (string | number)[];
  const node = findNodeAtLocation(tree, path);
  const holder =
    node?.parent?.type === "property" ? node.parent : (node ?? findNodeAtLocation(tree, path.slice(0, -1)));
  const subject = subjectOf(path, holder);
  if (unknownKey !== undefined) return `${subject} is not a policy key. ${suggestion(issue.path, unknownKey)}`;
  return `${subject} ${node ? "" : "is missing. It "}${issue.message}.`;
}

function parse(text: string, name: string, subjectOf: Subject): ParsedPolicy {
  try {
    const tree = readTree(text);
    const result = policySchema.safeParse(getNodeValue(tree));
    if (result.success) return { policy: result.data };
    const problems = result.error.issues.slice(0, 5).map((issue) => describeIssue(issue, tree, subjectOf));
    return { problem: problems.join("\n") };
  } catch (error) {
    if (error instanceof UserError) return { problem: `${name} ${error.message}.` };
    throw error;
  }
}

/** A problem names the place and the likely fix. Nothing falls back to a default. */
export function parsePolicy(text: string, fileName = "config.json"): ParsedPolicy {
  return parse(
    text,
    fileName,
    (path, holder) =>
      `${fileName} ${place(text, holder?.offset ?? 0)}: ${path.length > 0 ? `"${nameOf(path)}"` : "the policy"}`,
  );
}

/** Throws the problem, if the text has one. */
export function versionOf(text: string, parsed = parsePolicy(text)): PolicyVersion {
  if ("problem" in parsed) throw new UserError(parsed.problem);
  return { text, policy: parsed.policy };
}

/** For what the owner typed into a form, which has no lines to count. Only they read it, so a list's bad entry is quoted. */
export function parseTyped(text: string): ParsedPolicy {
  return parse(text, "The policy", (path, holder) =>
    typeof path.at(-1) === "number" && holder?.type === "string"
      ? `In "${nameOf(path.slice(0, -1))}", “${maskUrl(holder.value)}”`
      : `"${nameOf(path)}"`,
  );
}
