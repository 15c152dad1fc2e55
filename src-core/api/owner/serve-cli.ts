import { readAgain } from "../../content/read-again.ts";
import type { ClientSettings } from "../../ipc/hello.ts";
import type { Link } from "../../ipc/link.ts";
import type { CliMethods, OwnerNotices, VerificationView } from "../../ipc/owner-methods.ts";
import { readAnchor } from "../../ledger/anchor.ts";
import { explainLedgerError, LedgerError } from "../../ledger/errors.ts";
import { EMPTY_HEAD } from "../../ledger/record.ts";
import { importChoiceKey } from "../../ledger/settings.ts";
import { networkOf } from "../../money/catalog.ts";
import { readMandateClaim } from "../../policy/signed-mandate.ts";
import { auditChain } from "../../rails/audit.ts";
import { UserError } from "../../system/errors.ts";
import { writeNewFile } from "../../system/new-file.ts";
import { type AgentApi, createAgentApi, firstLook, OWNER } from "../agent/agent-api.ts";
import { serviceQuery } from "../agent/arguments.ts";
import { readingMethods } from "../agent/reading-methods.ts";
import type { BrokenCore, Core } from "../core.ts";
import type { HttpFront } from "../http/serve-http.ts";
import { notify, serveRpc } from "../rpc-server.ts";
import { sendKept } from "../send-body.ts";
import { recoveryView } from "../views/recovery-view.ts";
import { reservesView } from "../views/reserve-view.ts";
import { type OutcomeReport, prepareOutcomeReport, sendOutcomeReport } from "./outcome-report.ts";
import { reserveMethods } from "./reserve-methods.ts";
import { loosening, policyEdits, rescueMethods, sharedMethods, text } from "./shared-methods.ts";
import { withdrawalMethods } from "./withdrawal-methods.ts";

/** An agent's shell may be what reads this, so it names no command. */
const NO_PASSPHRASE = {
  code: "no_passphrase",
  message:
    "No passphrase is set. Whoever sets the first can raise every limit and withdraw the money, so the owner should do it now: in the app under Wallet, or as docs/reference/passphrase.md says.",
};

function warningsOf(core: Core): { code: string; message: string }[] {
  const { stale, warning } = recoveryView(core);
  const code = stale ? "recovery_file_stale" : "no_recovery_file";
  const recovery = warning && { code, message: `${warning} Save a new one: \`purser backup FILE --with-keys\`.` };
  return [...(core.passphrase.isSet ? [] : [NO_PASSPHRASE]), ...(recovery ? [recovery] : [])];
}

/** It works on a ledger that the core has refused to open, which is when it is needed most. */
async function verify(core: Core | BrokenCore): Promise<VerificationView> {
  const anchor = "fault" in core ? (readAnchor(core.paths.anchor) ?? EMPTY_HEAD) : core.ledger.head;
  const damaged = (message: string): VerificationView => ({
    ok: false,
    records: 0,
    head: EMPTY_HEAD,
    fault: { kind: "damaged", seq: null, message },
  });
  try {
    const verification = await core.reader.run("verify", anchor);
    return verification.ok && "fault" in core ? damaged(core.fault.message) : verification;
  } catch (thrown) {
    const error = explainLedgerError(thrown);
    if (error instanceof LedgerError) return damaged("fault" in core ? core.fault.message : error.message);
    throw error;
  }
}

/** The command line's table. It loosens only with the passphrase, and it cannot approve a payment. */
export function serveCli(link: Link, core: Core | BrokenCore, agents: () => string[]): void {
  let http: HttpFront | undefined;
  let report: OutcomeReport | undefined;
  void link.closed.then(() => http?.close());

  const gone = new AbortController();
  void link.closed.then(() => gone.abort());
  /** It sees all that the owner does, under a client's limits. */
  const asClient = async ({
    testOnly = false,
    mandate,
    payfetchDir,
    agent = "",
  }: Partial<ClientSettings>): Promise<AgentApi> => {
    const claim = mandate === undefined ? null : await readMandateClaim(mandate);
    return createAgentApi(core, { ...OWNER, testOnly, payfetchDir, mandate: claim, agent: () => agent });
  };

  const withoutLedger = {
    ...rescueMethods(core),
    status: async (settings) => ({ ...(await (await asClient(settings)).status()), warnings: [] }),
    verify: () => verify(core),
    async serveHttp(settings) {
      const { serveHttp } = await import("../http/serve-http.ts");
      http ??= await serveHttp(core, settings);
      return http.url;
    },
    stopHttp: async () => http?.close(),
  } satisfies Partial<CliMethods>;
  if ("fault" in core) return void serveRpc(link, withoutLedger, core);

  const { ledger, content } = core;
  const requireOwner = (passphrase: string | undefined): Promise<void> => core.passphrase.require(passphrase);
  const methods: CliMethods = {
    ...withoutLedger,
    ...sharedMethods(core, "terminal"),
    ...withdrawalMethods(core, requireOwner),
    ...reserveMethods(core, requireOwner, link.closed),
    checkPassphrase: (params) => requireOwner(params.passphrase),
    ...readingMethods(link, createAgentApi(core, OWNER)),
    async status({ readBalances, ...settings }) {
      if (readBalances) await firstLook(core, settings.testOnly ?? false, true);
      const status = await withoutLedger.status(settings);
      if (readBalances) await core.reserving.read();
      const { reserve, warnings: ofReserves } = reservesView(core);
      return {
        ...status,
        warnings: [...warningsOf(core), ...ofReserves],
        ...(reserve && {
          reserve: { balanceUsd: reserve.balanceUsd, networkName: reserve.networkName, state: reserve.state },
        }),
      };
    },
    find: async ({ query, ...settings }) => (await asClient(settings)).find(serviceQuery.parse(query), gone.signal),
    request: (params) => core.controls.request(loosening.parse(params.loosening), text(params, "passphrase")),
    async switchWallet(params) {
      await requireOwner(params.passphrase);
      await core.wallet.switchTo(text(params, "address"));
    },
    async verify({ chain }) {
      const verification = await verify(core);
      if (!chain) return verification;
      const audit = await auditChain(core, await core.reader.run("wallets"), core.railOn, {
        hasLeft: () => link.socket.destroyed,
        progress: (network, done, total) =>
          void notify<OwnerNotices>(link)("progress", { network: networkOf(network).name, done, total }),
      });
      return { ...verification, ok: verification.ok && audit.ok, chain: audit };
    },
    content: (params) => sendKept(link, params.id, readAgain(ledger, content, text(params, "id"), "owner")),
    requestBody(params) {
      const kept = content.request(ledger.records.receipt(text(params, "id"))?.paymentId ?? "");
      if (!kept) throw new UserError("No request body is kept for this receipt.");
      return { startBase64: kept.start.toString("base64"), bytes: kept.bytes };
    },
    deleteContent: (params) => core.controls.deleteContent(text(params, "id")),
    backup: (params) => writeNewFile(text(params, "path"), (draft) => core.reader.run("backup", draft)),
    proposePolicy: (params) => core.policies.propose(policyEdits.parse(params.edits)),
    async importPayfetch(params) {
      const { importPayfetch } = await import("../../import/payfetch.ts");
      return importPayfetch(core, text(params, "dir"), (done) => notify<OwnerNotices>(link)("progress", { done }));
    },
    joinFleet: (params) => core.fleet.join(text(params, "url")),
    async outcomeReport(params) {
      report = await prepareOutcomeReport(core, text(params, "id"));
      return report;
    },
    async sendOutcomeReport() {
      if (!report) throw new UserError("There is no report to send.");
      await sendOutcomeReport(core, report);
    },
    diagnose: async ({ payfetchDir }) => ({
      trayOpen: core.tray.isOpenHere,
      trayHasConnected: ledger.settings.get("trayHasConnected") !== undefined,
      agents: agents(),
      payfetchChosen: ledger.settings.get(importChoiceKey(payfetchDir)) !== undefined,
    }),
  };
  serveRpc(link, methods, core);
}
