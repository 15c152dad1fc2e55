import { hash } from "node:crypto";
import { EventEmitter } from "node:events";
import { existsSync, statSync, writeFileSync } from "node:fs";
import type { Ledger } from "../ledger/ledger.ts";
import { TOKENS, type Token } from "../money/catalog.ts";
import { type JudgedChange, judgeChanges } from "../policy/effect.ts";
import { dropMasks, findMasked, unmaskUrls } from "../policy/mask-urls.ts";
import { type ParsedPolicy, type PolicyVersion, parsePolicy, parseTyped, versionOf } from "../policy/parse-policy.ts";
import type { Refusal } from "../policy/refusal.ts";
import { DEFAULT_POLICY_TEXT, type Policy } from "../policy/schema.ts";
import { diffPolicies } from "../policy/show-policy.ts";
import type { Rules } from "../purchase/call.ts";
import { codeOf, UserError } from "../system/errors.ts";
import { readText, rewriteUserFile } from "../system/files.ts";
import { neutralise } from "../system/inert.ts";
import { editJsonText } from "../system/json-text.ts";
import { MAX_POLICY_BYTES } from "../system/limits.ts";
import { type FormEdit, mergeEdits } from "./merge-edits.ts";

/** File systems keep time in ticks, so a file this new may change again without its time changing. */
const TICK_MS = 50;

export interface PolicyState {
  accepted: PolicyVersion | undefined;
  file: { text: string; parsed: ParsedPolicy };
  changes: JudgedChange[];
  rules: Rules | Refusal;
}

export function hashOf(text: string): string {
  return hash("sha256", text);
}

/** What `policy show` prints may be pasted back, and would then send every request to a URL that does not exist. */
function maskProblem(text: string): string | undefined {
  const masked = findMasked(text);
  const what = masked?.startsWith("[")
    ? "a token. Give the token itself"
    : "a URL that may hold a key. Give the whole URL";
  return masked && `${neutralise(masked)} is how Purser shows ${what}.`;
}

/** A masked URL in the file is a problem, unless it stands for one in the policy `replaces`. */
export function readPolicyFile(path: string, name = "config.json", replaces = ""): PolicyState["file"] {
  try {
    // UTF-16 takes two bytes a character.
    if (statSync(path).size > 2 * MAX_POLICY_BYTES)
      return { text: "", parsed: { problem: `${name} is over ${MAX_POLICY_BYTES / 1024} KiB.` } };
    const text = unmaskUrls(readText(path), replaces);
    const problem = maskProblem(text);
    return { text, parsed: problem ? { problem: `${name}: ${problem}` } : parsePolicy(text, name) };
  } catch (error) {
    const what =
      codeOf(error) === "ENOENT"
        ? "is missing. Put it back; {} means the defaults"
        : `cannot be read (${codeOf(error)})`;
    return { text: "", parsed: { problem: `${name} ${what}.` } };
  }
}

/** The catalog's tokens and the owner's. */
export function tokensOf(policy: Policy): Token[] {
  return [
    ...TOKENS,
    ...policy.tokens.map(({ priceUsd, ...token }) => ({ ...token, microUsdPerToken: Number(priceUsd) })),
  ];
}

function rulesOf(accepted: Policy, edited: Policy | undefined): Rules {
  return { accepted, policies: edited ? [accepted, edited] : [accepted], tokens: tokensOf(accepted) };
}

/** config.json, and the version of it that the owner accepted. Until they agree, a payment must pass both. */
export class PolicyStore extends EventEmitter<{ changed: [] }> {
  readonly path: string;
  readonly #ledger: Ledger;
  #accepted: PolicyVersion | undefined;
  #stamp = "";
  #state: PolicyState | undefined;

  constructor(path: string, ledger: Ledger) {
    super();
    this.path = path;
    this.#ledger = ledger;
    const text = ledger.settings.get("acceptedPolicy");
    if (text !== undefined) this.#accepted = versionOf(text, parsePolicy(text, "The accepted policy, at"));
    else if (!existsSync(path)) writeFileSync(path, DEFAULT_POLICY_TEXT, { mode: 0o600 });
  }

  /** It changes only through this store, so the file need not be looked at. */
  get accepted(): Policy | undefined {
    return this.#accepted?.policy;
  }

  /** Looks at the file each time, so that a tightening applies to the very next decision. */
  current(): PolicyState {
    const stat = statSync(this.path, { throwIfNoEntry: false });
    const stamp = stat ? `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}` : "missing";
    if (this.#state && stamp === this.#stamp) return this.#state;
    const file = readPolicyFile(this.path);
    const before = this.#state;
    this.#state = this.#stateOf(file);
    this.#stamp = stat && Math.abs(Date.now() - stat.ctimeMs) < TICK_MS ? "" : stamp;
    if (before?.file.text !== file.text || before.accepted !== this.#state.accepted) this.emit("changed");
    return this.#state;
  }

  accept(fileHash: string): void {
    const { text, parsed } = this.#fileAsShown(fileHash);
    this.#store(versionOf(text, parsed));
    this.current();
  }

  /** Puts the accepted policy back. The edit is kept beside it, since it may have been hours of work. */
  reject(fileHash: string): void {
    const { text } = this.#fileAsShown(fileHash);
    if (text !== "") writeFileSync(`${this.path}.rejected`, text, { mode: 0o600 });
    // A backup has no keys. An endpoint whose key was not found again is put back without one.
    const accepted = dropMasks(this.#accepted?.text ?? DEFAULT_POLICY_TEXT);
    this.#adopt(accepted);
    this.#write(accepted);
  }

  /** The owner's own change, made to both versions, so that it never accepts an edit that they have not seen. */
  edit(edits: FormEdit[]): void {
    const { accepted, file } = this.#edited(edits);
    this.#store(accepted);
    if (file) this.#write(file.text);
    else this.current();
  }

  /** What `edit` would change, in either version. It throws as `edit` would. */
  preview(edits: FormEdit[]): JudgedChange[] {
    const { before, accepted, file } = this.#edited(edits);
    const { parsed } = this.current().file;
    const inFile = file && "policy" in parsed ? judgeChanges(parsed.policy, file.policy) : [];
    // Where the two differ, a loosening of either is what the owner has to be told of.
    const byKey = Map.groupBy([...judgeChanges(before.policy, accepted.policy), ...inFile], ({ key }) => key);
    return [...byKey.values()].flatMap((both) => both.find(({ effect }) => effect === "looser") ?? both.slice(0, 1));
  }

  /** Changes the file alone, as an editor would. */
  propose(edits: FormEdit[]): void {
    const { file } = this.current();
    const version = versionOf(file.text, file.parsed);
    const isMerged = edits.some(({ was }) => was !== undefined);
    const text = editJsonText(file.text, isMerged ? mergeEdits(version, edits, true) : edits);
    const proposed = versionOf(text, parsePolicy(text, "The new policy, at"));
    this.#write(proposed.text);
  }

  /** Both versions as they would be after the owner's change. A file with a mistake in it is left as it is. */
  #edited(edits: FormEdit[]): { before: PolicyVersion; accepted: PolicyVersion; file: PolicyVersion | undefined } {
    const { file, accepted } = this.current();
    if (!accepted) throw new UserError("config.json has to be put right first.");
    const apply = (version: PolicyVersion, mustMatch: boolean): PolicyVersion => {
      // A form gives back the masked URLs that it was shown.
      const masked = JSON.stringify(mergeEdits(version, edits, mustMatch));
      const whole = unmaskUrls(unmaskUrls(masked, accepted.text), file.text);
      const problem = maskProblem(whole);
      if (problem) throw new UserError(problem);
      const text = editJsonText(version.text, JSON.parse(whole));
      return versionOf(text, parseTyped(text));
    };
    return {
      before: accepted,
      accepted: apply(accepted, false),
      file: "policy" in file.parsed ? apply({ text: file.text, policy: file.parsed.policy }, true) : undefined,
    };
  }

  #fileAsShown(fileHash: string): PolicyState["file"] {
    const { file } = this.current();
    if (hashOf(file.text) !== fileHash)
      throw new UserError("config.json has changed since it was shown. Look at it again.");
    return file;
  }

  #write(text: string): void {
    rewriteUserFile(this.path, text);
    this.#stamp = "";
    this.current();
  }

  /** Takes another text of the accepted policy, which differs only in the keys of its URLs. */
  #adopt(text: string): void {
    if (!this.#accepted || this.#accepted.text === text) return;
    const parsed = parsePolicy(text);
    if ("problem" in parsed) return;
    this.#ledger.transaction(() => this.#ledger.settings.set("acceptedPolicy", text));
    this.#accepted = { text, policy: parsed.policy };
  }

  #store(version: PolicyVersion): void {
    const keys = this.#accepted
      ? diffPolicies(this.#accepted.policy, version.policy).map(({ key }) => key)
      : ["the first policy"];
    this.#ledger.transaction(() => {
      this.#ledger.settings.set("acceptedPolicy", version.text);
      if (keys.length > 0) this.#ledger.noteOwner("accept_policy", keys.join(", ").slice(0, 500));
    });
    this.#accepted = version;
    this.#stamp = "";
  }

  #stateOf(file: PolicyState["file"]): PolicyState {
    const { text, parsed } = file;
    if ("problem" in parsed) {
      const message = `${parsed.problem}\nNothing is fetched or paid until the owner puts this right.`;
      return { accepted: this.#accepted, file, changes: [], rules: { code: "policy_config_invalid", message } };
    }
    // After a restore the accepted policy has masks, and the file has the URLs that they stand for.
    if (this.#accepted) this.#adopt(unmaskUrls(this.#accepted.text, text));
    const changes = this.#accepted ? judgeChanges(this.#accepted.policy, parsed.policy) : [];
    // The first valid file is accepted as it stands, and so is an edit that changes only comments or layout.
    if (changes.length === 0 && this.#accepted?.text !== text) this.#store({ text, policy: parsed.policy });
    const accepted = this.#accepted as PolicyVersion;
    return { accepted, file, changes, rules: rulesOf(accepted.policy, changes.length > 0 ? parsed.policy : undefined) };
  }
}
