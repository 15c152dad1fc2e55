import { describe, expect, test } from "vitest";
import { parsePolicy } from "../../src-core/policy/parse-policy.ts";
import { DEFAULT_POLICY_TEXT } from "../../src-core/policy/schema.ts";
import { diffPolicies, showPolicy } from "../../src-core/policy/show-policy.ts";
import { editJsonText } from "../../src-core/system/json-text.ts";

const shown = (text) => {
  const { policy, problem } = parsePolicy(text);
  return problem ?? showPolicy(policy);
};

const CLEAN =
  '{\n  "caps": { "dailyUsd": 0.5, "windows": [{ "usd": 1, "span": "24h" }] },\n  "deny": ["ads.example"]\n}\n';

test.for([
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["comments", CLEAN.replace("{", "// mine\n{ /* limits */")],
  ["trailing commas", CLEAN.replace('"]', '",],')],
  ["an amount in quotes", CLEAN.replace("0.5", '"0.50"')],
  ["an amount with its sign", CLEAN.replace("0.5", '"$0.50"')],
  ["a word in capitals", CLEAN.replace("{", '{ "mode": " Open",')],
  ["a span in words", CLEAN.replace("24h", "1 day")],
  ["a host pasted as a URL", CLEAN.replace("ads.example", " HTTPS://Ads.Example./banner?x=1 ")],
])("a file with %s means the same", ([, text]) => {
  expect(shown(text)).toEqual(shown(CLEAN));
  expect(shown(CLEAN).caps.dailyUsd).toBe(0.5);
});

test.for([
  ['{\n "caps": { "dalyUsd": 1 } }', 'line 2, column 12: "caps.dalyUsd" is not a policy key. Did you mean "dailyUsd"?'],
  ['{ "dailyUsd": 1 }', 'It belongs inside "caps".'],
  ['{ "__proto__": { "caps": 1 } }', '"__proto__" is not a policy key'],
  ['{ "caps": { "dailyUsd": 1,\n"dailyUsd": 9 } }', 'line 2, column 1: "caps.dailyUsd" appears twice'],
  ['{ "caps": { "dailyUsd": -1 } }', '"caps.dailyUsd" must be an amount in dollars, zero or more'],
  ['{ "caps": { "dailyUsd": "1,50" } }', "written like 0.50"],
  ['{ "caps": { "dailyUsd": 1,50 } }', "write it with a point"],
  ['{ "caps": { "dailyUsd": null } }', '"caps.dailyUsd" must be'],
  ['{ "caps": { "dailyUsd": 1e999 } }', '"caps.dailyUsd" must be'],
  ['{ "caps": { "windows": [{ "usd": 1, "span": 60 }] } }', '"caps.windows[0].span" must be a span with its unit'],
  ['{ "caps": { "windows": [{ "usd": 1, "span": "1M" }] } }', "must be a span"],
  ['{ "caps": { "windows": [{ "usd": 1 }] } }', '"caps.windows[0].span" is missing'],
  ['{ "allowPrivateTargets": "false" }', "must be true, false or a list"],
  ['{ "mode": "allow" }', 'must be one of "open", "allowlist"'],
  ['{ "networks": { "eip155:9": {} } }', "is not a network that Purser knows"],
  ['{ "networks": { "base": {}, "eip155:8453": {} } }', "already listed"],
  ['{ "mandates": { "a": { "expires": "01/02/2027" } } }', "must be a date like"],
  ['{ “mode”: "open" }', "straight double quotes"],
  ['{ "caps": { "dailyUsd": 1', "may be half-written"],
  ["", "is empty"],
  ["[]", "must be an object"],
  ["[".repeat(100_000), "nested over 16 levels"],
  ...[
    "*",
    "a.example, b.example",
    "https//a.example",
    "'a.example'",
    "“a.example”",
    "10.0.0.0/8",
    "a*.example",
    "a.example:99999",
  ].map((host) => [JSON.stringify({ deny: ["ok.example", host] }), '"deny[1]" must be one host']),
])("%#: a mistake is named, and nothing is guessed", ([text, message]) => {
  expect(shown(text)).toContain(message);
});

test("the file that is written at first run says only the defaults", () => {
  expect(shown(DEFAULT_POLICY_TEXT)).toEqual(shown("{}"));
});

test("every key of payfetch's policy is a key of Purser's", () => {
  const common = {
    mode: "enforce",
    onUnavailable: "proceed",
    dailyBudgetUsd: 0.1,
    enabled: true,
    blockVerdicts: ["x"],
  };
  const payfetch = {
    mode: "allowlist",
    allow: ["*.example.com"],
    deny: [],
    caps: { perCallUsd: 1, dailyUsd: 2, perHostDailyUsd: 0.5, totalUsd: 10 },
    approval: {
      thresholdUsd: 0.1,
      mode: "queue",
      elicitFallback: "deny",
      preApprovedUpToUsd: 0.2,
      preApprovedHosts: ["a.example"],
    },
    guards: {
      trust: { ...common, minScore: 50, blockUnrated: true },
      safety: { ...common, depth: "deep", blockDeployerVerdicts: [], onDegraded: "warn" },
    },
    allowPrivateTargets: true,
    autoDeny: { enabled: false },
  };
  expect(shown(JSON.stringify({ schema: "p3f.policy.v1", ...payfetch }))).toMatchObject(payfetch);
});

test("a new mandate with no limits is a change that the owner sees", () => {
  const [before, after] = ["{}", '{ "mandates": { "anything": {} } }'].map((text) => parsePolicy(text).policy);
  expect(diffPolicies(before, after)).toEqual([{ key: "mandates.anything", before: null, after: "{}" }]);
});

describe("an edit keeps every comment", () => {
  const TEXT =
    '{\n  // top\n  "a": 1, // one\n  "list": [\n    "x", // why x\n    "y" // why y\n  ],\n  "b": { "c": 2 /* two */ } // end\n}\n';
  const plain = (text) => JSON.parse(text.replace(/\/\/.*|\/\*.*?\*\//g, ""));
  test.for([
    [["a"], 5, { a: 5 }],
    [["a"], undefined, { a: undefined }],
    [["list"], ["y", "z"], { list: ["y", "z"] }],
    [["list"], ["x"], { list: ["x"] }],
    [["list"], [], { list: [] }],
    [["b"], { c: 2, d: 3 }, { b: { c: 2, d: 3 } }],
    [["e", "f"], true, { e: { f: true } }],
  ])("%j to %j", ([path, value, changes]) => {
    const edited = editJsonText(TEXT, [{ path, value }]);
    expect(plain(edited)).toEqual({ ...plain(TEXT), ...changes });
    expect(["top", "one", "why x", "why y", "two", "end"].filter((comment) => !edited.includes(comment))).toEqual([]);
  });
});
