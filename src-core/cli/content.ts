import type { Command } from "commander";
import { toJson } from "../system/inert.ts";
import { openOwner, withOwner } from "./core-link.ts";
import { destinationFor, writeChunk, writeOut } from "./destination.ts";
import { EXIT, type JsonOption, print, warn } from "./output.ts";

interface Options extends JsonOption {
  output?: string;
  request?: boolean;
  delete?: boolean;
}

async function showAnswer(id: string, { output, json }: Options): Promise<void> {
  const destination = destinationFor(output, json);
  const { link, call } = await openOwner({
    chunk: (chunk) => writeChunk(destination, chunk, link),
  });
  try {
    const kept = await call("content", { id });
    const fields = await destination.finish();
    if (json) await writeOut(`${toJson({ ...kept, ...fields }, 2)}\n`);
    if (kept.complete) return;
    warn(`This answer broke off after ${kept.bodyBytes} bytes, and is not whole.`);
    process.exitCode = EXIT.failed;
  } finally {
    link.socket.destroy();
  }
}

async function showRequest(id: string, { output, json }: Options): Promise<void> {
  const destination = destinationFor(output, json);
  const { startBase64, bytes } = await withOwner((call) => call("requestBody", { id }));
  const start = Buffer.from(startBase64, "base64");
  destination.write(start);
  const fields = await destination.finish();
  if (json)
    await writeOut(`${toJson({ receiptId: id, bodyBytes: bytes, complete: start.length === bytes, ...fields }, 2)}\n`);
  else if (start.length < bytes) warn(`These are the first ${start.length} of ${bytes} bytes. The rest was not kept.`);
}

export function addContent(program: Command): void {
  program
    .command("content <receipt>")
    .description("the kept answer of any agent's purchase; the body goes to stdout")
    .option("-o, --output <file>", "write the body to a file")
    .option("--request", "the start of the request's body instead")
    .option("--delete", "delete the kept answer, its downloads and the request; the receipt stays")
    .option("--json", "print the status, headers and body as JSON")
    .action(async (id: string, options: Options) => {
      if (!options.delete) return options.request ? showRequest(id, options) : showAnswer(id, options);
      const deleted = await withOwner((call) => call("deleteContent", { id }));
      print({ receiptId: id, deleted }, options, () => [
        deleted ? "Deleted. The receipt stays." : "Nothing is kept for this receipt.",
      ]);
    });
}
