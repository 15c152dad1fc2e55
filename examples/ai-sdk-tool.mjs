// A tool for the AI SDK: generateText({ model, prompt, tools: { fetchUrl } })
import { tool } from "ai";
import { wrapFetchWithPayment, X402FetchError } from "purser";
import { z } from "zod";

/** Here the model chooses the URL, so every request goes through Purser, whose host rules and address checks then apply. */
const paidFetch = wrapFetchWithPayment(null, { maxAmount: "0.25", dailyBudget: "1", agent: "AI SDK agent" });

export const fetchUrl = tool({
  description: "Fetch a URL, paying for it if it asks. If it fails, the same call is safe to repeat for ten minutes.",
  inputSchema: z.object({ url: z.string(), reason: z.string().describe("Why it is needed. The owner sees this.") }),
  async execute({ url, reason }, { abortSignal }) {
    try {
      const response = await paidFetch(url, { reason, signal: abortSignal });
      return { status: response.status, body: await response.text() };
    } catch (error) {
      if (error instanceof X402FetchError) return { error: error.message, charged: error.charged };
      throw error;
    }
  },
});
