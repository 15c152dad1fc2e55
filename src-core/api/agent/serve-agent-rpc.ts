import * as z from "zod";
import type { AgentMethods, AgentNotices } from "../../ipc/agent-methods.ts";
import type { Link } from "../../ipc/link.ts";
import type { FetchView } from "../../ipc/views.ts";
import { findNetwork } from "../../money/catalog.ts";
import type { Handover } from "../../purchase/call.ts";
import { UserError } from "../../system/errors.ts";
import type { Log } from "../../system/log.ts";
import { MeteredLink } from "../metered-link.ts";
import { createResponder, notify } from "../rpc-server.ts";
import { sendBody, sendKept } from "../send-body.ts";
import { fetchView, quoteResultView } from "../views/result-view.ts";
import type { AgentApi, AgentCall } from "./agent-api.ts";
import { purchaseArguments, requestArguments, serviceQuery, toLimit } from "./arguments.ts";
import { readingMethods } from "./reading-methods.ts";

const requestParams = z.strictObject({
  ...requestArguments,
  bodyBase64: z.string().optional(),
  dailyBudgetUsd: z.number().nonnegative().optional(),
  network: z.string().refine(findNetwork, "Not a network that Purser knows").optional(),
  secureOnly: z.boolean().optional(),
});
const fetchParams = requestParams.extend(purchaseArguments);

function callOf(params: z.infer<typeof requestParams>): Omit<AgentCall, "mode" | "signal" | "caller"> {
  const { url, method, headers, payWith, bodyBase64, maxAmountUsd, dailyBudgetUsd, network, secureOnly } = params;
  const onlyNetwork = network === undefined ? undefined : findNetwork(network)?.id;
  const limits = {
    maxMicroUsd: toLimit(maxAmountUsd),
    agentDailyMicroUsd: toLimit(dailyBudgetUsd) ?? undefined,
    onlyNetwork,
    secureOnly,
  };
  return {
    url,
    method,
    headers,
    payWith,
    body: bodyBase64 === undefined ? undefined : Buffer.from(bodyBase64, "base64"),
    limits,
  };
}

/** The agent socket for the library and the command line. */
export function serveAgentRpc(link: Link, api: AgentApi, log: Log, stopping: AbortSignal): void {
  const tell = notify<AgentNotices>(link);
  const gone = new AbortController();
  let isSending = false;
  let handover: Handover | undefined;
  let given = 0;
  const tellOfStop = (): void => void tell("stopping", {});
  if (stopping.aborted) tellOfStop();
  stopping.addEventListener("abort", tellOfStop);
  void link.closed.then(() => {
    stopping.removeEventListener("abort", tellOfStop);
    gone.abort();
    handover?.lost();
  });

  /** Body notices name no call, and closing is how a call is cancelled. */
  async function alone<T>(sendsBody: () => Promise<T>): Promise<T> {
    if (isSending || handover) throw new UserError("One connection carries one body at a time.");
    [isSending, given] = [true, 0];
    try {
      return await sendsBody();
    } finally {
      isSending = false;
    }
  }

  async function fetch({ intentId, reason, dryRun, ...params }: z.infer<typeof fetchParams>): Promise<FetchView> {
    let streamed: Promise<void> | undefined;
    const result = await api.fetch({
      ...callOf(params),
      intentId,
      reason,
      mode: dryRun ? "dry" : "pay",
      signal: gone.signal,
      caller: "program",
      patient: true,
      onProgress: ({ stage }) => stage !== "download" && tell("progress", { stage }),
      onAnswer(response, receiptId) {
        streamed = sendBody(link, response, receiptId, false);
        // It is awaited below, which may be much later.
        streamed.catch(() => {});
      },
      bytesGiven: () => given,
    });
    handover = result.handover;
    if (gone.signal.aborted) handover.lost();
    else await (streamed ?? (result.response && sendBody(link, result.response, result.receipt.id, true)));
    return fetchView(result);
  }

  const methods: AgentMethods = {
    fetch: (input) => alone(() => fetch(fetchParams.parse(input))),
    // The caller goes on when this is answered, so a crash after that must not forget it.
    async received() {
      const committed = handover?.received();
      handover = undefined;
      await committed;
    },
    given(params) {
      given = z.number().parse(params.bytes);
    },
    knowsIntent: (params) => api.knowsIntent(z.string().parse(params.intentId)),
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
    approvals: () => api.approvals(),
    pause: () => api.pause(),
  };
  const respond = createResponder(methods, log);
  const metered = new MeteredLink(link, api.memory, api.agent);
  metered.listen(async (message, holding) => {
    const isLarge = message?.method === "receipts" || message?.method === "exportPage";
    if (isLarge && !(await holding.roomForResult())) return;
    respond(message).then(
      (response) => (response ? metered.send(response, holding) : holding.end()),
      () => link.socket.destroy(),
    );
  });
}
