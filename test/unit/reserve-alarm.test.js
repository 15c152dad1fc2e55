import { expect, test } from "vitest";
import { outflowAlert } from "../../src-core/api/owner/alerts.ts";
import { EMPTY_STATUS, listedOutflows } from "../../src-core/api/views/status-view.ts";
import { describeLeft } from "../../src-core/cli/restore.ts";
import { describeStatus } from "../../src-core/cli/status.ts";
import { adviceOn } from "../../src-core/ipc/outflow-words.ts";
import { howToReachOwner } from "../../src-core/purchase/ask.ts";
import { RpcError } from "../../src-core/rails/rpc-error.ts";
import { PAYEE, PAYER } from "./in-memory-core.js";
import { RESERVE } from "./reserve-core.js";
import { TOKEN, watchedCore } from "./watched-core.js";

const statusText = (changes) => describeStatus({ ...EMPTY_STATUS, date: "", problems: [], ...changes }).join("\n");

/** Ten dollars leave a watched reserve by another hand. */
async function loseFromReserve(to, meanwhile = () => {}) {
  const scene = await watchedCore({}, { address: RESERVE, token: TOKEN, taken: [] });
  scene.chain.funds.reserve = 100_000_000n;
  await scene.pass(20, 60);
  scene.chain.takeFromReserve({ to, amountAtomic: "10000000", nonce: "0x01", validAfter: 0, validBefore: Infinity });
  meanwhile(scene);
  await scene.pass(20, 60);
  return { ...scene, listed: () => listedOutflows(scene.core.ledger) };
}

test("money that left the reserve is said to have, with no advice to replace the wallet or to audit it", async () => {
  const { outflows, listed } = await loseFromReserve(PAYEE);
  expect(outflowAlert(outflows()[0]).body).toMatch(/^10 USDC left the reserve.*the reserve's phrase has leaked/);
  expect(adviceOn(listed(), "replace")).toMatch(/^the reserve's phrase has leaked: send the reserve home(?!.*replace)/);
  expect(statusText({ unexplainedOutflows: listed() })).toMatch(/No receipt .*left the reserve; a block explorer/);
  const review = describeLeft({ savedTs: null, left: listed(), isLooking: false, unread: [] }).join("\n");
  expect(review).toMatch(/10 USDC from the reserve\n.*counts as spent today. That includes withdrawals/);
});

test("a draw that is passed on unseen is not blamed on the phrase alone", async () => {
  const { listed } = await loseFromReserve(PAYER, ({ chain, reader }) => {
    reader.logs = () => Promise.reject(new RpcError("refused", "gives no logs"));
    chain.send(10_000_000n, PAYEE);
  });
  expect(listed()).toMatchObject([{ amount: "10", source: "either" }]);
  expect(adviceOn(listed(), "replace")).toMatch(/wallet's key.*send the reserve home.*replace/);
});

test("a loss that the owner has marked as seen no longer reads as an alarm", async () => {
  const { core, listed } = await loseFromReserve(PAYEE);
  core.ledger.markOutflowsSeen();
  const text = statusText({ unexplainedOutflows: listed() });
  expect(text).toMatch(/Marked as seen .*10 USDC/);
  expect(text).not.toMatch(/No receipt/);
});

test("the status lists each unexplained loss, and only the newest that is marked as seen", async () => {
  const [loss] = (await loseFromReserve(PAYEE)).listed();
  const unexplainedOutflows = [4, 3, 2, 1].map((amount) => ({ ...loss, amount: String(amount), seen: amount < 3 }));
  const text = statusText({ unexplainedOutflows });
  expect(text.match(/\d USDC/g)).toEqual(["4 USDC", "3 USDC", "2 USDC"]);
  expect(text).toContain("`purser status --json` lists earlier ones");
});

test("the owner's status shows what the reserve holds", () => {
  const reserve = { balanceUsd: 100, networkName: "Base", state: "open" };
  expect(statusText({ reserve })).toMatch(/Reserve +\$100\.00 on Base/);
});

test("with no tray open, an agent is told that one can be paired", () => {
  expect(howToReachOwner(false)).toContain("purser tray --remote");
});
