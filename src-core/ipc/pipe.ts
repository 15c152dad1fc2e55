import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { PIPE_PROOF_MS } from "../system/limits.ts";

/**
 * Windows has named pipes in place of socket files. Any user can list their names and take one that is free, and Node
 * cannot ask who listens. So a core draws a new name and key at each start, and puts them in a file where the socket
 * would be. A client sends only random bytes until the other end has shown that it holds that key.
 */

const SIZE = 32;

const addressOf = (name: Buffer): string => `\\\\.\\pipe\\purser-${name.toString("hex")}`;
const proofOf = (key: Buffer, challenge: Buffer): Buffer => createHmac("sha256", key).update(challenge).digest();

/** A challenge or a proof. Undefined if the other end hangs up or takes too long. */
function receive(socket: Socket): Promise<Buffer | undefined> {
  const { promise, resolve } = Promise.withResolvers<Buffer | undefined>();
  const giveUp = (): void => resolve(undefined);
  const read = (): void => {
    const bytes: Buffer | null = socket.read(SIZE);
    if (bytes) resolve(bytes.length === SIZE ? bytes : undefined);
  };
  const timer = setTimeout(giveUp, PIPE_PROOF_MS);
  socket.on("error", giveUp).on("close", giveUp).on("readable", read);
  return promise.finally(() => {
    clearTimeout(timer);
    socket.off("readable", read);
  });
}

/** Hands `server` each connection whose challenge has been answered. Resolves with what listens. */
export async function listenOnPipe(server: Server, path: string): Promise<Server> {
  const [name, key] = [randomBytes(SIZE), randomBytes(SIZE)];
  const pipe = createServer(async (socket) => {
    const challenge = await receive(socket);
    if (!challenge) return void socket.destroy();
    socket.write(proofOf(key, challenge));
    server.emit("connection", socket);
  });
  await once(pipe.listen(addressOf(name)), "listening");
  try {
    // Not by a rename, which Windows refuses while a waiting client has the old file open.
    writeFileSync(path, Buffer.concat([name, key]).toString("hex"), { mode: 0o600 });
  } catch (error) {
    pipe.close();
    throw error;
  }
  return pipe;
}

/** Undefined when something else has taken a dead core's pipe. The next core draws another name. */
export async function dialPipe(path: string): Promise<Socket | undefined> {
  const drawn = Buffer.from(readFileSync(path, "utf8"), "hex");
  if (drawn.length !== 2 * SIZE) return undefined;
  const socket = connect(addressOf(drawn.subarray(0, SIZE)));
  await once(socket, "connect");
  const challenge = randomBytes(SIZE);
  socket.write(challenge);
  const proof = await receive(socket);
  if (proof && timingSafeEqual(proof, proofOf(drawn.subarray(SIZE), challenge))) return socket;
  socket.destroy();
  return undefined;
}
