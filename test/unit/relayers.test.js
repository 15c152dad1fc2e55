import { expect, test } from "vitest";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { obstacleOf } from "../../src-core/rails/obstacle.ts";
import { RelayerClient } from "../../src-core/rails/relayer-client.ts";
import { Relayers } from "../../src-core/rails/relayers.ts";
import { RELAYER_RETRY_MS, RELAYER_TURN_MS } from "../../src-core/system/limits.ts";

const [BASE, BASE_SEPOLIA] = ["eip155:8453", "eip155:84532"];
const USDC = TOKENS.find(({ network }) => network === BASE);
const TRANSFER = { signature: "0x01", authorization: { to: `0x${"11".repeat(20)}`, value: "5" } };

const answer = (status, json) => ({ status, body: [Buffer.from(JSON.stringify(json))] });
const SETTLES = {
  honest: () => answer(200, { success: true }),
  liar: () => answer(200, { success: true }),
  refuser: () => answer(400, { success: false, errorReason: "sanctioned" }),
  exhausted: () => answer(429, {}),
  exclusive: () => answer(401, {}),
  garbled: () => answer(200, "<html>"),
  down: () => Promise.reject(new Error("ECONNREFUSED")),
  silent: () => new Promise(() => {}),
};

/** Relayers whose host says how they behave. Time passes only in `wait`, and while one of them is silent. */
function setUp(...hosts) {
  const [given, timers] = [[], new Set()];
  let now = 0;
  const wait = (ms) => {
    now += ms;
  };
  const clock = {
    monotonic: () => now,
    after(ms, run) {
      const timer = () => [wait(ms), run()];
      timers.add(timer);
      return () => timers.delete(timer);
    },
  };
  async function transport({ url, body }) {
    const network = url.host === "elsewhere" ? BASE_SEPOLIA : BASE;
    if (!body) return answer(200, { kinds: [{ x402Version: 2, scheme: "exact", network }] });
    given.push(url.host);
    if (url.host === "silent") for (const timer of timers) timer();
    return SETTLES[url.host]();
  }
  const relayers = new Relayers({ clock, transport, facilitatorUrls: () => hosts.map((host) => `https://${host}`) });
  return { relayers, given, hosts, wait, submit: () => relayers.submit(USDC, TRANSFER) };
}

test("a transfer goes past every relayer that refuses it, and no further than the one that takes it", async () => {
  const { submit, given } = setUp("refuser", "exhausted", "elsewhere", "down", "honest", "liar");
  expect([await submit(), await submit()]).toEqual([undefined, undefined]);
  expect(given).toEqual(["refuser", "exhausted", "down", "honest"]);
});

test.for([
  { location: "https://www.relayer.example/x", status: 308, isSent: true },
  { location: "/x", status: 307, isSent: true },
  { location: "/x", status: 302, isSent: false },
  { location: "https://other.example/x", status: 308, isSent: false },
  { location: "http://www.relayer.example/x", status: 308, isSent: false },
  { location: "https://relayer.example:8443/x", status: 308, isSent: false },
  { location: "/settle", status: 308, isSent: false },
])(
  "a transfer follows a redirect only within its relayer's site: $status to $location",
  async ({ isSent, ...moved }) => {
    const given = [];
    async function transport({ url, body }) {
      if (url.pathname !== "/x") return { ...answer(moved.status, {}), headers: moved, discard() {} };
      given.push(JSON.parse(body).paymentPayload.payload);
      return answer(200, { success: true });
    }
    const blocker = await new RelayerClient(transport, "https://relayer.example").settle(BASE, { payload: TRANSFER });
    expect({ isSent: !blocker, given }).toEqual({ isSent, given: isSent ? [TRANSFER] : [] });
  },
);

test("a relayer that hangs or lies has one turn, and then the next is asked", async () => {
  const { submit, given, wait } = setUp("silent", "liar", "honest");
  for (let calls = 0; calls < 3; calls++) await submit();
  expect(given).toEqual(["silent", "liar"]);
  wait(RELAYER_TURN_MS);
  await submit();
  expect(given).toEqual(["silent", "liar", "honest"]);
});

test("when all have failed the owner gets each reason, and one that is picked then is asked at once", async () => {
  const { submit, given, hosts, wait } = setUp("refuser", "exhausted", "exclusive", "garbled", "liar");
  expect(await submit()).toBeUndefined();
  wait(RELAYER_RETRY_MS);
  expect(await submit()).toEqual({
    code: "refused",
    problem: expect.stringMatching(/\(sanctioned\).*no free transfers.*an account.*no usable.*chain does not show/),
  });
  wait(RELAYER_RETRY_MS);
  hosts.push("honest");
  given.length = 0;
  expect([await submit(), given]).toEqual([undefined, ["honest"]]);
});

test("with no relayer, or one for test money alone, real money is shown to nobody", async () => {
  for (const { submit, given } of [setUp(), setUp("x402.org/facilitator")])
    expect([(await submit()).code, given]).toEqual(["no_relayer", []]);
});

test("a relayer that let a withdrawal expire is asked last for the next", async () => {
  const { relayers } = setUp("liar", "honest");
  expect((await relayers.find(BASE, [{ facilitator: "liar", state: "failed" }])).host).toBe("honest");
});

test("several balances that lack gas get each reason once, and one sentence about the real money's gas", () => {
  const lacking = (network) => ({
    problem: "The relayer PayAI cannot be reached.",
    relayOn: network,
    gas: { amount: "0.001 ETH", wallet: "0xA", network },
  });
  expect(obstacleOf([lacking(BASE_SEPOLIA), lacking(BASE), lacking(BASE)])).toEqual({
    problem:
      "The relayer PayAI cannot be reached. Without a relayer the wallet needs gas: send 0.001 ETH to 0xA on Base.",
    relayOn: BASE,
  });
});

test("a transfer is put down to the last relayer that took it, and not to the first that was asked", async () => {
  const { relayers, wait } = setUp("refuser", "liar", "honest", "exhausted");
  const prepare = async () => ({});
  const relay = () => relayers.relay({ key: "one", network: BASE, first: "refuser", prepare });
  await relay();
  wait(RELAYER_TURN_MS);
  await relay();
  expect([relayers.senderOf("one"), relayers.senderOf("another")]).toEqual(["honest", undefined]);
});
