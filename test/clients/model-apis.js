/**
 * Each vendor's API, as far as one streamed turn needs it. `tools` and `results` read a request. `events` writes the
 * answer, which is a tool call, or text if there is none.
 */

const textOf = (content) => (Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content);
const DONE = "All done.";

export const anthropic = {
  path: /\/v1\/messages(\?|$)/,
  tools: ({ tools = [] }) => tools.map(({ name, input_schema }) => ({ name, schema: input_schema })),
  results: ({ messages }) =>
    messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => textOf(content)),
  image: /"type":"image"/,
  events(call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = call
      ? [
          { type: "tool_use", id: call.id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: DONE },
        ];
    return [
      {
        type: "message_start",
        message: { id: `msg_${call?.id}`, type: "message", role: "assistant", model: "mock", content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

export const openAiResponses = {
  path: /\/v1\/responses$/,
  tools: ({ tools = [] }) =>
    tools.flatMap((space) =>
      (space.tools ?? []).map(({ name, parameters }) => ({ name, namespace: space.name, schema: parameters })),
    ),
  results: ({ input }) =>
    input.filter(({ type }) => type === "function_call_output").map(({ output }) => textOf(output)),
  image: /"type":"input_image"/,
  events(call) {
    const item = call
      ? {
          type: "function_call",
          call_id: call.id,
          name: call.name,
          namespace: call.namespace,
          arguments: JSON.stringify(call.input),
        }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: DONE }] };
    const response = { id: `resp_${call?.id}` };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", item },
      { type: "response.completed", response },
    ];
  },
};

export const openAiChat = {
  path: /\/v1\/chat\/completions$/,
  tools: ({ tools = [] }) => tools.map(({ function: { name, parameters } }) => ({ name, schema: parameters })),
  results: ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => textOf(content)),
  image: /"type":"image_url"/,
  events(call) {
    const delta = call
      ? {
          tool_calls: [
            {
              index: 0,
              id: call.id,
              type: "function",
              function: { name: call.name, arguments: JSON.stringify(call.input) },
            },
          ],
        }
      : { content: DONE };
    return [
      { choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason: call ? "tool_calls" : "stop" }] },
    ];
  },
};

export const gemini = {
  path: /:streamGenerateContent/,
  tools: ({ tools = [] }) =>
    tools
      .flatMap((group) => group.functionDeclarations ?? [])
      .map(({ name, parametersJsonSchema }) => ({ name, schema: parametersJsonSchema })),
  results: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse: result }) => (result ? Object.values(result.response).join() : [])),
  image: /"inlineData"/,
  events(call) {
    const part = call ? { functionCall: { id: call.id, name: call.name, args: call.input } } : { text: DONE };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};
