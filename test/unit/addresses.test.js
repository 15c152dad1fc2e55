import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { afterEach, expect, test, vi } from "vitest";
import { createHttpCarrier } from "../../src-core/carriers/http/carrier.ts";
import { checkedLookup, isPrivateName, PrivateAddressError } from "../../src-core/net/address.ts";
import { createHttpTransport } from "../../src-core/net/http-transport.ts";
import { siteOf } from "../../src-core/policy/hosts.ts";
import { parsePolicy } from "../../src-core/policy/parse-policy.ts";
import { systemClock } from "../../src-core/system/clock.ts";
import { listen } from "../rig/listen.js";

const PRIVATE = [
  ...[
    "127.0.0.1",
    "127.1",
    "0x7f.1",
    "017700000001",
    "2130706433",
    "0",
    "10.1.2.3",
    "172.16.0.1",
    "172.31.255.255",
    "192.168.0.1",
    "169.254.169.254",
    "100.64.0.1",
    "224.0.0.1",
    "255.255.255.255",
  ],
  ...[
    "[::1]",
    "[::]",
    "[fe80::1]",
    "[fd00::1]",
    "[fec0::1]",
    "[::ffff:10.0.0.1]",
    "[::ffff:7f00:1]",
    "[::10.0.0.1]",
    "[64:ff9b::a00:1]",
    "[2002:a00:1::]",
    "localhost",
    "LOCALHOST.",
    "a.localhost",
  ],
];
const PUBLIC = [
  "8.8.8.8",
  "172.32.0.1",
  "100.128.0.1",
  "[2606:4700::1111]",
  "[::ffff:8.8.8.8]",
  "[64:ff9b::808:808]",
  "localhost.example",
];

test("a private address is known in every spelling, and a public one is not taken for one", () => {
  const isPrivate = (host) => isPrivateName(siteOf(new URL(`http://${host}/`)).host);
  expect([PRIVATE.filter((host) => !isPrivate(host)), PUBLIC.filter(isPrivate)]).toEqual([[], []]);
});

const lookUp = (addresses) =>
  new Promise((resolve) =>
    checkedLookup(async () => addresses.map((address) => ({ address, family: 4 })), false)(
      "shop.example",
      {},
      (error, found) => resolve(error ?? found),
    ),
  );

test("a name is refused if any address that it resolves to is private", async () => {
  expect(await lookUp(["8.8.8.8"])).toEqual([{ address: "8.8.8.8", family: 4 }]);
  for (const address of ["10.0.0.1", "::ffff:169.254.169.254", "fe80::1%eth0"])
    expect(await lookUp(["8.8.8.8", address])).toBeInstanceOf(PrivateAddressError);
});

const stops = [];
afterEach(() => {
  for (const stop of stops.splice(0)) stop();
  vi.unstubAllEnvs();
});

/** A server on loopback, and a transport whose resolver sends every name there. */
async function setUp(answer = (response) => response.end()) {
  const seen = { requests: 0, tunnels: 0, lookups: 0 };
  const server = createServer((_, response) => ++seen.requests && answer(response)).on("connect", (_, socket) => {
    seen.tunnels++;
    socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  });
  const { port, url, stop } = await listen(server);
  stops.push(stop);
  const transport = createHttpTransport(async () => ++seen.lookups && [{ address: "127.0.0.1", family: 4 }]);
  const get = (allowPrivate, host = "shop.example") =>
    transport({
      url: new URL(`http://${host}:${port}/`),
      method: "GET",
      headers: {},
      body: null,
      allowPrivate,
      signal: AbortSignal.timeout(30_000),
    });
  return { seen, url, get };
}

test("the address that was checked is the one dialled, and its connection is not reused once it may not be", async () => {
  const { seen, get } = await setUp();
  (await get(true)).discard();
  await expect(get(false)).rejects.toThrow(PrivateAddressError);
  expect(seen).toMatchObject({ requests: 1, lookups: 2 });
});

test("behind a proxy a name that resolves to a private address is still refused, and NO_PROXY goes direct", async () => {
  const { seen, url, get } = await setUp();
  vi.stubEnv("http_proxy", url);
  vi.stubEnv("no_proxy", ".direct.example");
  await expect(get(false)).rejects.toThrow(PrivateAddressError);
  await expect(get(true)).rejects.toThrow();
  (await get(true, "shop.direct.example")).discard();
  expect(seen).toMatchObject({ tunnels: 1, requests: 1 });
});

test("the size limit applies after decoding", async () => {
  const bomb = Buffer.concat(Array(65).fill(gzipSync(Buffer.alloc(2 ** 24))));
  const { url } = await setUp((response) => response.writeHead(200, { "content-encoding": "gzip" }).end(bomb));
  const carrier = createHttpCarrier(createHttpTransport(), systemClock);
  const { policy } = parsePolicy('{"allowPrivateTargets": true}');
  const answer = await carrier.send(carrier.read({ url }), {
    policies: [policy],
    tokens: [],
    jar: carrier.jars.open(null),
  });
  let size = 0;
  const read = async () => {
    for await (const chunk of answer.body) size += chunk.length;
  };
  const { refusal } = await read().catch(answer.explain);
  expect([bomb.length < 2 ** 21, size <= 2 ** 30, refusal.code]).toEqual([true, true, "response_too_large"]);
});
