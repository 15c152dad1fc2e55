import { expect, test } from "vitest";
import { readRequest } from "../../src-core/carriers/http/read-request.ts";

function nameOf([type, body]) {
  const headers = type ? { "content-type": type } : {};
  const { requestHash, headersHash } = readRequest({
    url: "https://shop.example/",
    method: "POST",
    headers,
    body: Buffer.from(body),
  });
  return `${requestHash} ${headersHash}`;
}

const json = (body) => ["application/json", body];
const form = (boundary, content = "x") => [
  `multipart/form-data; boundary=${boundary}`,
  `--${boundary}\r\n\r\n${content}\r\n--${boundary}--`,
];

test.for([
  [
    "nested keys and spacing",
    json('{"a":{"x":1,"y":[1,2]},"b":null}'),
    json('{\n "b": null, "a": {"y": [1, 2], "x": 1}}'),
  ],
  ["an escape", json('{"a":"é"}'), json('{"a":"\\u00e9"}')],
  ["spacing, with no type named", [undefined, "[1,2]"], [undefined, "[1, 2]"]],
  ["a long boundary", form("boundary-one"), form("boundary-two")],
  ["a short boundary", form("a"), form("boundary-two")],
])("%s: the same request", ([, first, second]) => expect(nameOf(first)).toBe(nameOf(second)));

test.for([
  ["a number's spelling", json("[1.0]"), json("[1]")],
  ["digits that a float would lose", json("[9007199254740993]"), json("[9007199254740992]")],
  ["the order of a list", json("[1,2]"), json("[2,1]")],
  ["the order of a repeated key", json('{"a":1,"a":2}'), json('{"a":2,"a":1}')],
  ["spacing inside a string", json('["a b"]'), json('["a  b"]')],
  ["what follows the JSON", json("{} 1"), json("{} 2")],
  ["spacing in text that only looks like JSON", ["text/plain", "[1,2]"], ["text/plain", "[1, 2]"]],
  ["content that looks like a short boundary", form("a", "x --a"), form("b", "x --b")],
])("%s: another request", ([, first, second]) => expect(nameOf(first)).not.toBe(nameOf(second)));
