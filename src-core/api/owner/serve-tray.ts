import type { Link } from "../../ipc/link.ts";
import type { OwnerNotices, TrayMethods } from "../../ipc/owner-methods.ts";
import { usesSecondKey } from "../../money/catalog.ts";
import type { BrokenCore, Core } from "../core.ts";
import { notify, serveRpc } from "../rpc-server.ts";
import { agentsView } from "../views/agents-view.ts";
import { Alerts } from "./alerts.ts";
import { answerMethods } from "./answer-methods.ts";
import { approveAndStopAsking } from "./approve-many.ts";
import { receiptMethods } from "./receipt-methods.ts";
import { reserveMethods } from "./reserve-methods.ts";
import { changeWallet, loosening, policyEdits, rescueMethods, sharedMethods, text } from "./shared-methods.ts";
import { dismissShortfalls } from "./shortfalls.ts";
import { watchChanges } from "./watch-changes.ts";
import { withdrawalMethods } from "./withdrawal-methods.ts";

/** The table of this machine's tray. Only it and a paired tray's can approve a payment or give a grant. */
export function serveTray(link: Link, core: Core | BrokenCore): void {
  const { listClients, connectClient, disconnectClient } = core.mcpClients;
  const clientMethods = {
    clients: async () => listClients(core.paths.dataDir, process.env),
    connectClient: async (params) => void connectClient(text(params, "id"), core.paths.dataDir, process.env),
    disconnectClient: async (params) => void disconnectClient(text(params, "id"), process.env),
  } satisfies Partial<TrayMethods>;
  if ("fault" in core) return void serveRpc(link, { ...rescueMethods(core), ...clientMethods }, core);

  const tell = notify<OwnerNotices>(link);
  const alerts = new Alerts(core, (alert) => tell("alert", alert));
  const onRecord = alerts.onRecord.bind(alerts);
  core.ledger.on("record", onRecord);
  void link.closed.then(() => core.ledger.off("record", onRecord));
  watchChanges(core, link.closed, () => tell("changed", {}));
  core.controls.trayConnected(link.closed);

  const shared = sharedMethods(core, "tray");
  const requireOwner = (passphrase: string | undefined): Promise<void> => core.passphrase.requireIfSet(passphrase);
  const methods: TrayMethods = {
    ...shared,
    ...clientMethods,
    ...answerMethods(core),
    ...withdrawalMethods(core, requireOwner),
    ...reserveMethods(core, requireOwner, link.closed),
    ...receiptMethods(core, (done) => tell("progress", { done })),
    async state() {
      const state = await shared.state();
      alerts.onStatus(state.status);
      alerts.onReserve(state.reserves.warnings);
      return state;
    },
    readBalances: () => core.reconciler.hurry(),
    dismissShortfalls: () => dismissShortfalls(core),
    confirm: (params) => core.controls.loosen(loosening.parse(params)),
    approveAndStopAsking: (params) => approveAndStopAsking(core, text(params, "id")),
    dismissRequest: () => core.controls.dismissRequest(),
    rejectPolicy: (params) => core.policies.reject(text(params, "fileHash")),
    editPolicy: (params) => core.policies.edit(policyEdits.parse(params.edits)),
    previewPolicy: (params) => core.policies.preview(policyEdits.parse(params.edits)),
    checkPassphrase: (params) => requireOwner(params.passphrase),
    async backUpKey(params) {
      await requireOwner(params.passphrase);
      const withSecond = [...(core.policies.accepted?.networks.keys() ?? [])].some(usesSecondKey);
      await core.wallet.backUp(text(params, "path"), withSecond);
      core.controls.keyBackedUp();
    },
    earlierWallets: () => core.wallet.earlier(),
    useEarlierWallet: (params) =>
      changeWallet(core, params.passphrase, (wallet, consent) => wallet.useEarlier(text(params, "address"), consent)),
    async agents() {
      const connected = (await methods.clients()).flatMap((client) => (client.connected && client.agent) || []);
      return agentsView(core, connected);
    },
  };
  serveRpc(link, methods, core);
}
