import { expect, test } from "vitest";
import { readDestination } from "../../src-core/remote/ssh.ts";

test.for([
  ["me@host.example", "me@host.example"],
  [" ssh me@host \n", "me@host"],
  ["build", "build"],
  ["me@corp.example@10.0.0.7", "me@corp.example@10.0.0.7"],
  ["me@host:2222", "ssh://me@host:2222"],
  ["ssh://me@host:2222/", "ssh://me@host:2222"],
  ["me@[::1]", "ssh://me@[::1]"],
])("%j is given to ssh as %s", ([typed, given]) => {
  expect([readDestination(typed), readDestination(given)]).toEqual([given, given]);
});

test.for(["", "-oProxyCommand=id", "me@-oProxyCommand=id", "host; id", "$(id)@host", "host -p 22", "a\nb"])(
  "%j never reaches ssh",
  (typed) => expect(() => readDestination(typed)).toThrow("user@host"),
);
