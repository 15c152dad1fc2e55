import * as z from "zod";
import type { AgentMethods, AgentNotices } from "../../ipc/agent-methods.ts";
import type { Link } from "../../ipc/link.ts";
import { readNames } from "../../ipc/names.ts";
import { comesWhole } from "../../ipc/recipient.ts";
import type { FetchView } from "../../ipc/views.ts";
import { findNetwork } from "../../money/catalog.ts";
import { UserError } from "../../system/errors.ts";
import type { Log } from "../../system/log.ts";
import type { Departure } from "../../system/shapes.ts";
import { MeteredLink } from "../metered-link.ts";
import { ProgramCall } from "../program/program-call.ts";
import { createResponder, notify } from "../rpc-server.ts";
import { type Sent, sendBody, sendKept } from "../send-body.ts";
import { fetchView, quoteResultView } from "../views/result-view.ts";
import type { AgentApi, AgentCall } from "./agent-api.ts";
import { nameArguments, purchaseArguments, requestArguments, serviceQuery, toLimit } from "./arguments.ts";
import { readingMethods } from "./reading-methods.ts";

const requestParams = z.strictObject({
  ...requestArguments,
  ...nameArguments,
  bodyBase64: z.string().optional(),
  dailyBudgetUsd: z.number().nonnegative().optional(),
  network: z.string().refine(findNetwork, "Not a network that Purser knows").optional(),
  secureOnly: z.boolean().optional(),
});
const fetchParams = requestParams.extend({
  ...purchaseArguments,
  ...nameArguments,
  takesWhole: z.boolean().optional(),
});
const departureParams = z.object({
  how: z.enum(["had_all", "timeout", "cancel", "close"]),
  sinceHeadersMs: z.number().nullable(),
  bytes: z.number(),
});

function callOf(params: z.infer<typeof requestParams>): Omit<AgentCall, "mode" | "signal" | "caller"> {
  const { bodyBase64, maxAmountUsd, dailyBudgetUsd, network, secureOnly, ...call } = params;
  const onlyNetwork = network === undefined ? undefined : findNetwork(network)?.id;
  const limits = {
    maxMicroUsd: toLimit(maxAmountUsd),
    agentDailyMicroUsd: toLimit(dailyBudgetUsd) ?? undefined,
    onlyNetwork,
    secureOnly,
  };
  return {
    ...call,
    body: bodyBase64 === undefined ? undefined : Buffer.from(bodyBase64, "base64"),
    limits,
  };
}

/** For a process that was killed, and so could not say how it left. It did not choose to, however soon after the headers that was. */
function departureAfter({ head, bytes }: Sent): Departure {
  return { how: "close", sinceHeadersMs: head && !comesWhole(head) ? Infinity : null, bytes };
}

/** The agent socket for the library and the command line. */
export function serveAgentRpc(link: Link, api: AgentApi, log: Log, stopping: AbortSignal): void {
  const tell = notify<AgentNotices>(link);
  const gone = new AbortController();
  let isSending = false;
  /** The latest `fetch`, and how its program left if the connection just closes. */
  let latest: { call: ProgramCall; unsaid(): Departure } | undefined;
  const leave = (departure?: Departure): void => {
    gone.abort();
    latest?.call.leave(departure ?? latest.unsaid());
  };
  const tellOfStop = (): void => void tell("stopping", {});
  if (stopping.aborted) tellOfStop();
  stopping.addEventListener("abort", tellOfStop);
  void link.closed.then(() => {
    stopping.removeEventListener("abort", tellOfStop);
    leave();
  });

  /** Body notices name no call, and closing is how a call is cancelled. */
  async function alone<T>(sendsBody: () => Promise<T>): Promise<T> {
    if (isSending || latest?.call.isUnconfirmed) throw new UserError("One connection carries one body at a time.");
    isSending = true;
    try {
      return await sendsBody();
    } finally {
      isSending = false;
    }
  }

  async function fetch({ reason, dryRun, takesWhole, ...params }: z.infer<typeof fetchParams>): Promise<FetchView> {
    const sent: Sent = { bytes: 0 };
    latest = { call: new ProgramCall(), unsaid: () => departureAfter(takesWhole ? { bytes: 0 } : sent) };
    if (gone.signal.aborted) leave();
    const result = await latest.call.fetch(
      api,
      {
        ...callOf(params),
        reason,
        mode: dryRun ? "dry" : "pay",
        onProgress: ({ stage }) => stage !== "download" && tell("progress", { stage }),
      },
      (response, receiptId, isWhole) => sendBody(link, response, receiptId, isWhole, sent),
    );
    return fetchView(result);
  }

  const methods: AgentMethods = {
    fetch: (input) => alone(() => fetch(fetchParams.parse(input))),
    received: () => latest?.call.received(),
    left: (params) => leave(departureParams.parse(params)),
    knowsIntent: (names) => api.knowsIntent(readNames(names)),
    wouldResume: (input) =>
      api.wouldResume({ ...callOf(requestParams.parse(input)), mode: "dry", caller: "program", signal: gone.signal }),
    content: ({ receiptId }) =>
      alone(() => sendKept(link, receiptId, api.readAgain(z.string("`receiptId` must be text").parse(receiptId)))),
    quote: async (input) =>
      quoteResultView(
        await api.fetch({
          ...callOf(requestParams.parse(input)),
          mode: "quote",
          caller: "program",
          signal: gone.signal,
          patient: true,
        }),
      ),
    checkHost: ({ url }) => api.checkHost(new URL(z.url().parse(url))) ?? null,
    runSpending: ({ id }) => api.runSpending(z.uuid().parse(id)),
    find: (query) => api.find(serviceQuery.parse(query), gone.signal),
    status: () => api.status(),
    ...readingMethods(link, api),
    pause: () => api.pause(),
  };
  const respond = createResponder(methods, log);
  const metered = new MeteredLink(link, api.memory, api.agent);
  metered.listen(async (message, lease) => {
    const isLarge = message?.method === "receipts" || message?.method === "exportPage";
    if (isLarge && !(await lease.roomForResult())) return;
    respond(message).then(
      (response) => (response ? metered.send(response, lease) : lease.end()),
      () => link.socket.destroy(),
    );
  });
}
