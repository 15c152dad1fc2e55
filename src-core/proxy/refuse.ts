import type { ServerResponse } from "node:http";
import type { FetchView } from "../ipc/views.ts";

/** Why the program does not get what it asked for. */
export interface Reason extends Partial<Pick<FetchView, "charged" | "receiptId" | "merchantText">> {
  code: string;
  message: string;
}

/**
 * The body is in the shape that SDKs show. It carries no invoice, so a program with a wallet of its own has nothing to pay,
 * and SDKs do not retry a 402 by themselves.
 */
export function refusalOf({ charged = "no", ...reason }: Reason): { headers: Record<string, string>; body: string } {
  return {
    headers: {
      "content-type": "application/json",
      "cache-control": "no-store",
      "purser-code": reason.code,
      "purser-charged": charged,
      ...(reason.receiptId && { "purser-receipt": reason.receiptId }),
    },
    body: `${JSON.stringify({ error: { ...reason, charged } })}\n`,
  };
}

/** 502 is only for a server that was not reached, with nothing paid. An answer that has begun can only be cut off. */
export function refuse(response: ServerResponse, reason: Reason, status: 402 | 502 = 402): void {
  if (response.headersSent) return void response.destroy();
  const { headers, body } = refusalOf(reason);
  response.writeHead(status, { ...headers, ...(status === 402 && { "x-should-retry": "false" }) }).end(body);
}
