// The least that a Node script can do and still answer `initialize` and `tools/list`.
process.stdin.on("data", (lines) => {
  for (const { id, params } of String(lines).trim().split("\n").map(JSON.parse)) {
    const { protocolVersion } = params ?? {};
    const result = {
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "bare", version: "1" },
      tools: [],
    };
    if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result })}\n`);
  }
});
