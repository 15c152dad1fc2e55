import { hash, randomUUID } from "node:crypto";
import type { Asker, Unreadable } from "../../content/read-again.ts";
import { readAgain, readOwnCopy } from "../../content/read-again.ts";
import type { KeptAnswer } from "../../content/store.ts";
import type { RunSpending } from "../../ipc/agent-methods.ts";
import type { ExportPage, ExportQuery } from "../../ipc/export.ts";
import { type Names, readNames } from "../../ipc/names.ts";
import type { ServiceQuery, ServicesView } from "../../ipc/services.ts";
import type {
  AuditEvent,
  BudgetAnswerView,
  PendingView,
  ReceiptQuery,
  ReceiptsView,
  StatusView,
} from "../../ipc/views.ts";
import { importChoiceKey } from "../../ledger/settings.ts";
import { networkOf } from "../../money/catalog.ts";
import { toUsd } from "../../money/usd.ts";
import type { BudgetRequest } from "../../owner/grant-requests.ts";
import { clientOf } from "../../payment/buyer.ts";
import { hashUser, namedIntent } from "../../payment/intent.ts";
import { isPaid } from "../../payment/payment.ts";
import { checkSite } from "../../policy/check-site.ts";
import type { Tightening } from "../../policy/facts.ts";
import { siteOf } from "../../policy/hosts.ts";
import type { Refusal } from "../../policy/refusal.ts";
import type { Call, CallResponse, CallResult } from "../../purchase/call.ts";
import { receiptFor, refusedResult } from "../../purchase/context.ts";
import { findPause } from "../../purchase/facts.ts";
import { turnedAway } from "../../purchase/purchases.ts";
import { utcDay } from "../../system/clock.ts";
import { MAX_AGENT_NAME_LENGTH } from "../../system/limits.ts";
import type { BrokenCore, Core } from "../core.ts";
import type { Memory } from "../memory.ts";
import { auditEvent } from "../views/audit-event.ts";
import { isOwn } from "../views/discretion.ts";
import { budgetAnswerView } from "../views/grant-view.ts";
import { filterFor, listReceipts } from "../views/list-receipts.ts";
import { pendingView } from "../views/pending-view.ts";
import { EMPTY_STATUS, payableNetworks, statusView } from "../views/status-view.ts";

/** A call as an adapter makes it. Its limits can add to the connection's, and cannot replace them. */
export type AgentCall = Omit<Call, "agent" | "connection" | "secret" | "tightening" | "unguarded"> &
  Names & {
    limits?: Pick<Partial<Tightening>, "maxMicroUsd" | "agentDailyMicroUsd" | "onlyNetwork" | "secureOnly">;
  };

/** All that an agent can do, by any route. */
export interface AgentApi {
  /** Its name, under which it draws on `memory`. */
  agent(): string;
  memory: Memory;
  fetch(call: AgentCall): Promise<CallResult>;
  /** Resolves with the path of a copy of the result's body: undefined if the disk will not take it. */
  saveDownload(result: CallResult, response: CallResponse): Promise<string | undefined>;
  readAgain(receiptId: string): KeptAnswer | Unreadable;
  knowsIntent(names: Names): boolean;
  wouldResume(call: AgentCall): boolean;
  checkHost(url: URL): Refusal | undefined;
  /** The pause, of all agents or of this one, under which the core sends nothing new for it. */
  checkPause(): Refusal | undefined;
  runSpending(id: string): RunSpending;
  requestBudget(request: Omit<BudgetRequest, "agent" | "testOnly">): Promise<BudgetAnswerView>;
  find(query: ServiceQuery, signal: AbortSignal): Promise<ServicesView>;
  status(): Promise<StatusView>;
  receipts(query: ReceiptQuery): Promise<ReceiptsView>;
  exportPage(query: ExportQuery): Promise<ExportPage>;
  approvals(): PendingView[];
  pause(): Promise<void>;
  /** Returns the function that ends it. */
  follow(listener: (event: AuditEvent) => void): () => void;
}

/** Who is on a connection. None of it comes from a tool's arguments. */
export interface Client extends Pick<Tightening, "testOnly" | "mandate" | "runs"> {
  agent(): string;
  /** What makes several links one connection. Without it, each is a connection of its own. */
  connection?: string;
  /** Resolves when the link has closed. */
  closed?: Promise<unknown>;
  /** For the calls that give none of their own. */
  names?: Pick<Names, "user" | "client">;
  payfetchDir?: string;
  /** Only for a connection that has shown the owner's secret. */
  isOwner?: true;
}

export const OWNER_TIGHTENING: Tightening = { testOnly: false, mandate: null, maxMicroUsd: null };

export const OWNER: Client = { ...OWNER_TIGHTENING, agent: () => "", isOwner: true };

function toAgentName(text: string): string {
  // Guards' fees are tallied under names of their own, which no client may share.
  return text
    .replace(/^guard:/, "guard-")
    .slice(0, MAX_AGENT_NAME_LENGTH)
    .toWellFormed();
}

/** Under a run, a client pays as the outermost run's agent, whatever it calls itself. */
function agentName(client: Client): string {
  return toAgentName(client.runs?.[0]?.agent || client.agent());
}

/** Status waits for what it has never seen: the keychain, and each network's first reading. `again` reads them all. */
export async function firstLook(core: Core, testOnly: boolean, again = false): Promise<void> {
  const { wallet, reconciler } = core;
  if (!wallet.address) return;
  const unlocked = wallet.ready() ?? wallet.unlock();
  const look = async (network: string): Promise<unknown> => {
    if (!wallet.accountOn(network)) await unlocked;
    const account = wallet.accountOn(network);
    return account && (again || !reconciler.view(network, account)) && reconciler.refresh(network, account);
  };
  const unread = core.reserving.keepers.filter(
    ({ readAt, reserve }) => reserve?.state === "open" && (again || readAt === -Infinity),
  );
  await Promise.all([unlocked, core.reserving.read(unread), ...payableNetworks(core, testOnly).map(look)]);
}

/** The ledger keeps this, and not the secret itself. */
function hashSecret(secret: string): string {
  return hash("sha256", secret, "base64url").slice(0, 16);
}

/** Keeps a secret that a client chose apart from one that a process drew. Stored receipts depend on this prefix. */
export function scopeSecret(secret: string): string {
  return `http ${secret}`;
}

type Methods = Omit<AgentApi, "agent" | "memory">;

function workingApi(core: Core, client: Client): Methods {
  const { ledger, content, purchases, approvals } = core;
  const { connection: linkSecret = randomUUID(), closed, names = {} } = client;
  const connection = hashSecret(linkSecret);
  if (closed) void purchases.keepOpen(connection, closed);
  const shownSecret = names.client && scopeSecret(names.client);
  const name = clientOf({ connection, secret: shownSecret && hashSecret(shownSecret), user: names.user });
  /** What opens this client's downloads. */
  const secret = [shownSecret ?? linkSecret, names.user ?? []].flat().join(" ");
  const asker = (): Asker => (client.isOwner ? "owner" : { agent: agentName(client), client: name });
  const tightening = (): Tightening => {
    const unimported =
      client.payfetchDir !== undefined && ledger.settings.get(importChoiceKey(client.payfetchDir)) === undefined;
    const message = `This client is set up for payfetch, whose limits and spending in ${client.payfetchDir} have not been imported. Nothing is paid until the owner has chosen what to do with them; tell them so.`;
    return {
      testOnly: client.testOnly,
      mandate: client.mandate,
      runs: client.runs,
      ownAgent: toAgentName(client.agent()),
      maxMicroUsd: null,
      ...(unimported && { barred: { code: "import_pending", message } }),
    };
  };
  const checkPause = (): Refusal | undefined => findPause(core, { agent: agentName(client), tightening: tightening() });
  function callOf({ limits, client: given, ...call }: AgentCall): Call {
    // A model writes its own headers, and must not choose whom it acts for.
    const own = readNames({ ...call, client: given }, call.caller === "program" ? call.headers : undefined);
    const { intentId, user, client: shown } = { ...names, ...own };
    return {
      ...call,
      // A body that went with a GET would be paid for and ignored.
      method: call.method ?? (call.body?.length ? "POST" : "GET"),
      ...{ agent: agentName(client), connection, intentId, user },
      secret: shown && hashSecret(scopeSecret(shown)),
      tightening: { ...tightening(), ...limits },
    };
  }
  return {
    checkPause,
    async fetch(given) {
      const call = callOf(given);
      // The fleet may have been resumed since it was last read.
      if (core.fleet.problem?.code === "paused") await core.fleet.refresh();
      const { url, method = "GET", agent } = call;
      const verified = core.verifyMandate && (await core.verifyMandate({ url, method, agent }));
      return purchases.fetch({ ...call, tightening: { ...call.tightening, ...verified } });
    },
    saveDownload: ({ receipt, charged }, { headers, body }) =>
      core.downloads.save({
        receiptId: receipt.id,
        secret,
        agent: receipt.agent,
        isPaid: receipt.outcome === "paid_delivered" && charged === "yes",
        contentType: headers["content-type"],
        body,
      }),
    readAgain(receiptId) {
      const kept = readAgain(ledger, content, receiptId, asker());
      if (!("error" in kept)) return kept;
      // What the owner deleted is not given again, even from a copy.
      const keepsNothing = core.policies.current().accepted?.policy.content.keepDays === 0;
      const wasNeverKept = kept.error === "no_content" || (kept.error === "content_expired" && keepsNothing);
      return (wasNeverKept && readOwnCopy(ledger, core.downloads, receiptId, secret)) || kept;
    },
    knowsIntent({ intentId = "", user = names.user }) {
      const intent = namedIntent(intentId, user && hashUser(user));
      return ledger.payments.byIntent(intent).some((payment) => isPaid(payment) && isOwn(asker(), payment));
    },
    wouldResume: (call) => purchases.wouldResume(callOf(call)),
    checkHost(url) {
      const rules = core.rules();
      return "code" in rules ? rules : rules.policies.map((policy) => checkSite(policy, siteOf(url))).find(Boolean);
    },
    runSpending: (id) => ({
      usd: toUsd(ledger.tallies.inRun(false, id)),
      testUsd: toUsd(ledger.tallies.inRun(true, id)),
      payments: ledger.tallies.paymentsInRun(id),
    }),
    async requestBudget(request) {
      const testOnly = payableNetworks(core, client.testOnly).every((network) => networkOf(network).test);
      const answer =
        tightening().barred ?? (await core.grantRequests.ask({ ...request, agent: agentName(client), testOnly }));
      return budgetAnswerView(ledger, answer, asker(), core.clock.now());
    },
    async find(query, signal) {
      // Even a site's name can carry a message out.
      const pause = query.origin === undefined ? undefined : checkPause();
      if (pause) return { services: [], next: pause.message, warnings: [], denyCode: pause.code };
      const { findServices } = await import("./find-services.ts");
      return findServices(core, query, { agent: agentName(client), asker: asker(), tightening: tightening(), signal });
    },
    async status() {
      await Promise.all([firstLook(core, client.testOnly), core.fleet.refresh()]);
      return statusView(core, tightening(), asker());
    },
    receipts: (query) => listReceipts(core.reader, query, asker()),
    exportPage: (query) =>
      core.reader.run("exportPage", query.format, filterFor(asker(), query), asker(), query.cursor),
    approvals: () => approvals.open().map((payment) => pendingView(ledger, payment, asker())),
    pause: () => core.controls.pause(),
    follow(listener) {
      const onRecord = (record: Parameters<typeof auditEvent>[1]): void => {
        const event = auditEvent(ledger, record, asker());
        if (event) listener(event);
      };
      ledger.on("record", onRecord);
      return () => ledger.off("record", onRecord);
    },
  };
}

/** A core whose ledger cannot be opened still answers, to say so. */
function brokenApi(core: BrokenCore, client: Client): Methods {
  const refusal = (): Refusal => ({ code: "ledger_unavailable", message: core.fault.message });
  const fail = (): never => {
    throw core.fault;
  };
  return {
    async fetch(call) {
      const draft = receiptFor({ ...call, agent: agentName(client), connection: "", tightening: OWNER_TIGHTENING });
      return turnedAway(refusedResult({ ...draft, notes: ["receipt_not_recorded"] }, refusal(), Date.now()));
    },
    status: async () => ({ ...EMPTY_STATUS, date: utcDay(Date.now()), problems: [refusal()] }),
    saveDownload: fail,
    readAgain: fail,
    requestBudget: fail,
    find: fail,
    knowsIntent: () => false,
    wouldResume: () => false,
    checkHost: refusal,
    checkPause: refusal,
    runSpending: fail,
    receipts: fail,
    exportPage: fail,
    approvals: fail,
    pause: fail,
    follow: fail,
  };
}

export function createAgentApi(core: Core | BrokenCore, client: Client): AgentApi {
  const methods = "fault" in core ? brokenApi(core, client) : workingApi(core, client);
  return { ...methods, agent: () => agentName(client), memory: core.memory };
}
