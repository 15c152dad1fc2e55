import { generateText } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { fetchUrl } from "../../examples/ai-sdk-tool.mjs";

/** The real AI SDK runs the example's tool for a model that asks for each URL on the command line. */
const content = process.argv.slice(2).map((url) => ({
  type: "tool-call",
  toolCallId: url,
  toolName: "fetchUrl",
  input: JSON.stringify({ url, reason: "a test" }),
}));
const answer = {
  content,
  finishReason: { unified: "tool-calls" },
  usage: { inputTokens: {}, outputTokens: {} },
  warnings: [],
};
const { toolResults } = await generateText({
  model: new MockLanguageModelV4({ doGenerate: async () => answer }),
  prompt: "Go",
  tools: { fetchUrl },
});
console.log(JSON.stringify(toolResults.map(({ output }) => output)));
