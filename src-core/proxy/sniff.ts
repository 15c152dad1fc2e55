import type { Socket } from "node:net";
import { RUN } from "../system/limits.ts";

const TLS_HANDSHAKE = 0x16;
/** How a TLS hello offers HTTP/2 and nothing older, as gRPC's do. */
const ONLY_HTTP_2 = ["\x00\x10\x00\x05\x00\x03\x02h2", "\x08grpc-exp"];

type Protocol = "tls" | "http" | "other";

function protocolOf(start: Buffer): Protocol {
  if (start[0] === TLS_HANDSHAKE) return ONLY_HTTP_2.some((offer) => start.includes(offer)) ? "other" : "tls";
  return /^[A-Z]+ (\/|http:)/.test(start.toString("latin1", 0, 32)) ? "http" : "other";
}

/** What a program speaks in a tunnel. Its first bytes are put back. Away from the web's ports, it may be waiting for the server to begin. */
export function sniff(socket: Socket, port: number): Promise<Protocol> {
  return new Promise((resolve) => {
    const decide = (start?: Buffer): void => {
      clearTimeout(timer);
      socket.pause().off("data", decide).off("end", close);
      if (start) socket.unshift(start);
      resolve(start ? protocolOf(start) : "other");
    };
    const close = (): void => void socket.destroy();
    const timer = port === 443 || port === 80 ? undefined : setTimeout(decide, RUN.silentTunnelMs);
    socket
      .on("data", decide)
      .once("end", close)
      .once("close", () => clearTimeout(timer))
      .resume();
  });
}
