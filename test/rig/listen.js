import { once } from "node:events";

/** Puts an HTTP server on a free loopback port. */
export async function listen(server, protocol = "http") {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `${protocol}://127.0.0.1:${port}`, port, stop };
}
