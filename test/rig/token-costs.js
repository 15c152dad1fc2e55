import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

/** The most tokens that each may cost a model. */
export const TOKEN_TARGETS = { paid: 150, quote: 200, refusal: 120, receipt: 70, tools: 1500 };

/** 61 bytes. */
export const ANSWER = '{"port":"Brest","highTide":"06:42","heightM":6.85,"coeff":94}';

/** Settings for `startMerchant`. It sends the headers that Express does. */
export const TIDE_SELLER = {
  description: "Tide tables for one port",
  onPaid: async ({ settle, deliver }) =>
    deliver(await settle(), ANSWER, {
      "content-type": "application/json; charset=utf-8",
      etag: 'W/"3d-Xr0tGm4YQ7cLkq1vB9uZs2HhPaE"',
      "x-powered-by": "Express",
    }),
};

const RECEIPTS = 20;

/**
 * What each result costs. `show(tool, input)` resolves with the text that a model is shown, and `tools()` with the
 * definitions that it is given. Random ids make a count vary by a few tokens, so a call's is a median.
 */
export async function tokenCosts({ show, tools }, merchant) {
  let calls = 0;
  const count = async (tool, input, expected) => {
    const text = await show(tool, input);
    if (!text.includes(expected)) throw new Error(`${tool} did not give ${expected}: ${text}`);
    return countTokens(text);
  };
  const typical = async (tool, input, expected, times = 5) => {
    const counts = [];
    while (counts.length < times)
      counts.push(await count(tool, { url: `${merchant.url}/tides/${calls++}`, ...input }, expected));
    return counts.sort((a, b) => a - b)[Math.floor(times / 2)];
  };
  return {
    quote: await typical("payment_quote", {}, "would_pay"),
    paid: await typical("paid_fetch", {}, "06:42", RECEIPTS),
    receipt: Math.round((await count("list_receipts", { limit: RECEIPTS }, "amountUsd")) / RECEIPTS),
    refusal: await typical("paid_fetch", { maxAmountUsd: 0.001 }, "policy_denied"),
    tools: countTokens(JSON.stringify(await tools())),
  };
}
