import {
  createJSONRPCErrorResponse,
  JSONRPCErrorCode,
  type JSONRPCRequest,
  type JSONRPCResponse,
  JSONRPCServer,
} from "json-rpc-2.0";
import { ZodError } from "zod";
import { asObject } from "../invoice/decode.ts";
import { NOT_A_MESSAGE, parseLine } from "../ipc/lines.ts";
import type { Link } from "../ipc/link.ts";
import { explainLedgerError } from "../ledger/errors.ts";
import { messageOf, UserError } from "../system/errors.ts";
import type { Log } from "../system/log.ts";
import { describeInvalid } from "./agent/arguments.ts";
import type { BrokenCore, Core } from "./core.ts";

/** The words for an error that reaches a caller. Anything that is not the user's to fix is a bug, and is logged. */
export function explainError(thrown: unknown, log: Log): string {
  const error = explainLedgerError(thrown);
  if (error instanceof ZodError) return describeInvalid(error);
  if (error instanceof UserError) return error.message;
  log(`Internal error: ${error instanceof Error ? error.stack : String(error)}`);
  return `Purser failed unexpectedly: ${messageOf(error)}`;
}

/** Answers a message with exactly the methods in the table, and nothing else. A notice gets no answer. */
export function createResponder(
  methods: object,
  log: Log,
  fault?: () => Error,
): (message: unknown) => Promise<JSONRPCResponse | null> {
  const server = new JSONRPCServer({ errorListener: () => {} });
  if (fault) server.handleMethodNotFound = () => Promise.reject(fault());
  server.mapErrorToJSONRPCErrorResponse = (id, error) =>
    createJSONRPCErrorResponse(id, JSONRPCErrorCode.InternalError, explainError(error, log));
  for (const [name, method] of Object.entries(methods)) server.addMethod(name, async (params) => method(params ?? {}));
  return async (message) =>
    asObject(message)
      ? server.receive(message as JSONRPCRequest)
      : createJSONRPCErrorResponse(null, JSONRPCErrorCode.ParseError, NOT_A_MESSAGE);
}

/** A core with no ledger is given only the methods that need none, and answers every other with its fault. */
export function serveRpc(link: Link, methods: object, core: Core | BrokenCore): void {
  const respond = createResponder(methods, core.log, "fault" in core ? () => core.fault : undefined);
  link.listen((line) => {
    respond(parseLine(line)).then(
      (response) => response && link.send(response),
      () => link.socket.destroy(),
    );
  });
}

export function notify<Notices>(
  link: Link,
): <Name extends keyof Notices>(method: Name, params: Notices[Name]) => boolean {
  return (method, params) => link.send({ jsonrpc: "2.0", method, params });
}
