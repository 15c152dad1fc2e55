import { createServer } from "node:http";
import { Readable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { parseUnits } from "viem";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { listen } from "../rig/listen.js";

/** A merchant that checks and settles nothing, so that all that is timed is the client. `?usd=` is the price, `?mib=` or `?kib=` the size, `?events=` a stream's length, and `?ms=` the distance. */

const toBase64 = (value) => Buffer.from(JSON.stringify(value)).toString("base64");
const { network, address, name, version } = TOKENS.find((token) => token.network === "eip155:84532");
const claim = toBase64({ success: true, transaction: `0x${"ab".repeat(32)}`, network });
const mebibyte = Buffer.alloc(2 ** 20, "x");

const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  const { url, headers } = request;
  if (request.method === "POST") await finished(request.resume()).catch(() => {});
  const { href, searchParams } = new URL(url, `http://${headers.host}`);
  if (searchParams.has("ms")) await sleep(Number(searchParams.get("ms")));
  if (!headers["payment-signature"] && !headers["x-payment"]) {
    const offer = {
      scheme: "exact",
      network,
      amount: String(parseUnits(searchParams.get("usd") ?? "0.001", 6)),
      asset: address,
      payTo: `0x${"22".repeat(20)}`,
      maxTimeoutSeconds: 60,
      extra: { name, version },
    };
    const invoice = toBase64({ x402Version: 2, resource: { url: href }, accepts: [offer] });
    response.writeHead(402, { "payment-required": invoice, "content-length": 2 }).end("{}");
  } else if (searchParams.has("mib")) {
    response.writeHead(200, { "content-type": "application/octet-stream", "payment-response": claim });
    pipeline(Readable.from(Array(Number(searchParams.get("mib"))).fill(mebibyte)), response).catch(() => {});
  } else if (searchParams.has("events")) {
    response.writeHead(200, { "content-type": "text/event-stream", "payment-response": claim });
    for (let n = 0; n < Number(searchParams.get("events")); n++) {
      response.write(`data: {"n":${n},"text":"tide"}\n\n`);
      await nextTurn();
    }
    response.end("data: [DONE]\n\n");
  } else if (searchParams.has("kib")) {
    response
      .writeHead(200, { "content-type": "text/plain", "payment-response": claim })
      .end(mebibyte.subarray(0, 1024 * Number(searchParams.get("kib"))));
  } else {
    response
      .writeHead(200, { "content-type": "application/json", "payment-response": claim, "content-length": 11 })
      .end('{"ok":true}');
  }
});
process.send((await listen(server)).url);
process.on("disconnect", () => process.exit());
