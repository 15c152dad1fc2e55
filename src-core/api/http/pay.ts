import type { IncomingMessage, ServerResponse } from "node:http";
import { drained } from "../../ipc/lines.ts";
import { NameError } from "../../ipc/names.ts";
import { Recipient } from "../../ipc/recipient.ts";
import { MAX_REQUEST_BODY_BYTES } from "../../system/limits.ts";
import type { Departure } from "../../system/shapes.ts";
import type { AgentApi, AgentCall } from "../agent/agent-api.ts";
import { NO_MEMORY } from "../memory.ts";
import { Outgoing } from "../program/outgoing.ts";
import { ProgramCall, type SendAnswer } from "../program/program-call.ts";
import { badName, type Reason, refuse } from "../program/refuse.ts";
import { headOf } from "../send-body.ts";
import { fetchView } from "../views/result-view.ts";
import { SANDBOX, underPayRoute } from "./pay-answer.ts";
import { isTokenShown, readPayRequest, tokenIn } from "./pay-request.ts";
import { readBody } from "./read-message.ts";

interface TokenHolder {
  token: string;
  api: AgentApi;
}

const NO_TOKEN: Reason = {
  code: "unauthorized",
  message: "Send Purser's token in any header, for example as your SDK's API key.",
};

const TWO_TOKENS: Reason = {
  code: "invalid_request",
  message: "The request shows two of Purser's tokens, and each has limits of its own. Send one.",
};

const UNREAD: Record<"too_large" | "no_room", Reason> = {
  too_large: {
    code: "invalid_request",
    message: `A request's body may be ${MAX_REQUEST_BODY_BYTES / 1024 / 1024} MiB at most.`,
  },
  no_room: { code: "too_many_calls", message: NO_MEMORY },
};

/** A program whose connection ends in the core itself, which so learns at once how it left. */
class HttpRecipient extends Recipient {
  readonly call = new ProgramCall();

  received(): Promise<void> {
    return this.call.received();
  }

  protected tell(departure: Departure): void {
    this.call.leave(departure);
  }
}

/** Has the core make the request, and streams its answer. Resolves with the reason if the program gets none. */
async function buy(
  api: AgentApi,
  call: Omit<AgentCall, "mode" | "caller" | "signal">,
  response: ServerResponse,
): Promise<Reason | undefined> {
  const recipient = new HttpRecipient();
  const outgoing = new Outgoing(response, recipient);
  if (recipient.hasLeft) return undefined;
  const send: SendAnswer = async (answer, receiptId, isWhole) => {
    outgoing.begin(underPayRoute(headOf(answer, receiptId, isWhole), response.req.headers.host as string, call));
    for await (const chunk of answer.body.read()) {
      if (recipient.hasLeft) return;
      if (!outgoing.write(chunk)) await drained(response);
    }
  };
  try {
    return await outgoing.conclude(fetchView(await recipient.call.fetch(api, { ...call, mode: "pay" }, send)));
  } catch (error) {
    recipient.leave("timeout");
    throw error;
  }
}

async function serve(
  holders: readonly TokenHolder[],
  request: IncomingMessage,
  response: ServerResponse,
): Promise<Reason | undefined> {
  const tokens = holders.map(({ token }) => token);
  const [holder, ...others] = holders.filter(({ token }) => isTokenShown(request, token));
  if (!holder) return NO_TOKEN;
  if (others.some(({ token }) => token !== holder.token)) return TWO_TOKENS;
  const call = readPayRequest(request, tokens);
  if ("code" in call) return call;
  const { api } = holder;
  const read = await readBody(request, api.memory, api.agent(), MAX_REQUEST_BODY_BYTES);
  if (typeof read === "string") return UNREAD[read];
  const { body, room } = read;
  try {
    if (tokens.some((token) => body.includes(token) || body.includes(encodeURIComponent(token))))
      return tokenIn("body");
    return await buy(api, { ...call, body }, response);
  } finally {
    room?.release();
  }
}

/** `/pay/URL`, for programs that a proxy cannot reach. Its caller may be in a sandbox, so the core makes every request, free ones too. */
export async function pay(
  holders: readonly TokenHolder[],
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const reason = await serve(holders, request, response).catch((error: unknown) => {
    if (error instanceof NameError) return badName(error);
    // A caller that hangs up in the middle of its body is no fault of Purser's.
    if (error !== request.errored) throw error;
    return undefined;
  });
  if (!reason) return;
  if (reason === NO_TOKEN) refuse(response, reason, 401, { ...SANDBOX, "www-authenticate": "Bearer" });
  else refuse(response, reason, undefined, SANDBOX);
}
