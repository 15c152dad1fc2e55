import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLIENTS } from "../../clients/clients.js";
import { startModel } from "../../clients/mock-model.js";
import { runClient, writeSettings } from "../../clients/run-client.js";
import { startChain } from "../../rig/chain.js";
import { startMerchant } from "../../rig/merchant.js";
import { createOwner } from "../../rig/owner.js";
import { TIDE_SELLER, TOKEN_TARGETS, tokenCosts } from "../../rig/token-costs.js";

/** Counts what Claude Code and Codex send to the mock model. `tokens.js` runs it with no network. */

const LABELS = {
  paid: "a paid call with a 61-byte answer",
  quote: "a quote",
  refusal: "a refusal",
  receipt: "list_receipts, for each receipt",
  tools: "the tool list",
};

async function measure(call, merchant) {
  const { request } = await call("spend_status", {});
  const tools = () => JSON.parse(request).tools.filter(({ name }) => name?.includes("purser"));
  const costs = (more) =>
    tokenCosts({ show: async (tool, input) => (await call(tool, { ...input, ...more })).text, tools }, merchant);
  const [short, full] = [await costs({}), await costs({ full: true })];
  const last = await call("paid_fetch", { url: merchant.url, maxAmountUsd: 0.001 });
  const [receiptId] = /[\da-f-]{36}/.exec(last.text);
  return { short, full, copies: last.request.split(receiptId).length - 1 };
}

async function reportClient(chain, merchant, id) {
  const { name, api, setUp } = CLIENTS[id];
  const owner = await createOwner(chain);
  try {
    const model = await startModel(api, (call) => measure(call, merchant));
    owner.onClose(model.stop);
    const client = setUp(model.url);
    writeSettings(owner, client);
    const keyFile = join(owner.home, "wallet.key");
    writeFileSync(keyFile, owner.key, { mode: 0o600 });
    await owner.cli(["connect", id, "--unattended"], { env: { PURSER_PRIVATE_KEY: "", PURSER_KEY_FILE: keyFile } });
    const printed = await runClient(owner, client);
    const { short, full, copies } = await Promise.race([model.finished, Promise.reject(new Error(printed))]);
    console.log(`${`${name}: copies of a result that the model is sent`.padEnd(66)}${copies}`);
    for (const [key, most] of Object.entries(TOKEN_TARGETS)) {
      const verdict = `target ${most}: ${short[key] <= most ? "met" : "MISSED"}`;
      console.log(`${`${name}: ${LABELS[key]}`.padEnd(66)}${short[key]} tokens, ${full[key]} in full  ${verdict}`);
    }
  } finally {
    await owner.close();
  }
}

const chain = await startChain();
const merchant = await startMerchant(chain, TIDE_SELLER);
try {
  for (const id of ["claude-code", "codex"]) await reportClient(chain, merchant, id);
} finally {
  for (const part of [chain, merchant]) part.stop();
}
