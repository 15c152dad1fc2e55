import { createServer } from "node:https";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { listen } from "../../rig/listen.js";

/** An https server that asks for no payment. `/N` is N MiB. */

const mebibyte = Buffer.alloc(2 ** 20, "x");

const server = createServer(JSON.parse(process.argv[2]), ({ url }, response) => {
  const count = Number(url.slice(1));
  if (!count) return void response.end('{"ok":true}');
  response.writeHead(200, { "content-length": count * mebibyte.length });
  pipeline(Readable.from(Array(count).fill(mebibyte)), response).catch(() => {});
});
process.send((await listen(server, "https")).url);
process.on("disconnect", () => process.exit());
