import type { Caller, Methods } from "../../src-core/ipc/rpc.ts";
import type { ApprovalMethods, OwnerMethods } from "../../src-main/bridge.ts";

function caller<Api extends Methods<Api>>(): Caller<Api> {
  return async (method, ...[params]) => {
    const reply = await window.purser.call(method, params);
    if ("error" in reply) throw new Error(reply.error);
    return reply.value as never;
  };
}

export const askApproval = caller<ApprovalMethods>();
export const ask = caller<OwnerMethods>();
