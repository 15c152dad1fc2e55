import { once } from "node:events";

/** Puts an HTTP server on a free loopback port. */
export async function listen(server, protocol = "http", host = "127.0.0.1") {
  // On a busy machine a request could cross the server's closing of an idle connection, so only the client closes one.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, host), "listening");
  const { port } = server.address();
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `${protocol}://${host}:${port}`, port, stop };
}
