import { createWriteStream, rmSync } from "node:fs";
import { rename } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import type { Link } from "../../ipc/link.ts";
import type { OwnerNotices, TrayMethods } from "../../ipc/owner-methods.ts";
import type { LedgerRecord } from "../../ledger/record.ts";
import { MAX_RECEIPTS_PER_PAGE } from "../../system/limits.ts";
import { writeKeyFile } from "../../wallet/key-file.ts";
import { filterArguments, receiptQuery } from "../agent/arguments.ts";
import { type BrokenCore, type Core, working } from "../core.ts";
import { notify, serveRpc } from "../rpc-server.ts";
import { exportReceipts } from "../views/export.ts";
import { listReceipts } from "../views/list-receipts.ts";
import { receiptView } from "../views/receipt-view.ts";
import { timelineOf } from "../views/timeline.ts";
import { Alerts } from "./alerts.ts";
import { changeWallet, loosening, policyEdits, sharedMethods, text } from "./shared-methods.ts";

const resolution = z.strictObject({ id: z.string(), verdict: z.enum(["approve", "deny"]) });
const exportParams = z.strictObject({
  path: z.string(),
  format: z.enum(["csv", "json"]),
  filter: z.strictObject(filterArguments),
});

/** A burst of payments is one change to the tray. A request for approval does not wait for it. */
const BURST_MS = 250;

function watchForTray(core: Core, link: Link, alerts: Alerts): void {
  const tell = notify<OwnerNotices>(link);
  let timer: NodeJS.Timeout | undefined;
  const now = (): void => {
    clearTimeout(timer);
    timer = undefined;
    tell("changed", {});
  };
  const soon = (): void => {
    timer ??= setTimeout(now, BURST_MS);
  };
  const onRecord = (record: LedgerRecord): void => {
    alerts.onRecord(record);
    const concernsOwner =
      record.kind === "owner" ||
      (record.kind === "payment" && ["waiting", "approved", "denied", "expired"].includes(record.state));
    (concernsOwner ? now : soon)();
  };
  core.ledger.on("record", onRecord);
  core.changes.on("change", soon);
  void link.closed.then(() => {
    clearTimeout(timer);
    core.ledger.off("record", onRecord);
    core.changes.off("change", soon);
  });
}

/** The approver's table. Nothing else in the core can reach `approvals.resolve`. */
export function serveTray(link: Link, maybeBroken: Core | BrokenCore): void {
  const tell = notify<OwnerNotices>(link);
  const core = (): Core => working(maybeBroken);
  const { listClients, connectClient } = maybeBroken.mcpClients;
  const shared = sharedMethods(maybeBroken);
  let alerts: Alerts | undefined;
  if (!("fault" in maybeBroken)) {
    alerts = new Alerts(maybeBroken, (alert) => tell("alert", alert));
    watchForTray(maybeBroken, link, alerts);
    maybeBroken.controls.trayConnected(link.closed);
  }

  const methods: TrayMethods = {
    ...shared,
    async state() {
      const state = await shared.state();
      alerts?.onStatus(state.status);
      return state;
    },
    readBalances: () => core().reconciler.hurry(),
    resolve(params) {
      const { id, verdict } = resolution.parse(params);
      return core().approvals.resolve(id, verdict);
    },
    denyAll({ ids }) {
      for (const id of z.array(z.string()).parse(ids)) core().approvals.resolve(id, "deny");
    },
    denyAndBlock: (params) => core().controls.denyAndBlock(text(params, "id")),
    confirm: (params) => core().controls.loosen(loosening.parse(params)),
    dismissRequest: () => core().controls.dismissRequest(),
    rejectPolicy: (params) => core().policies.reject(text(params, "fileHash")),
    editPolicy: (params) => core().policies.edit(() => policyEdits.parse(params.edits)),
    receipts: (query) => listReceipts(core().reader, receiptQuery.parse(query), "owner"),
    async receipt(params) {
      const detail = await core().reader.run("detail", text(params, "id"));
      return detail && { receipt: receiptView(detail, "owner"), timeline: timelineOf(detail.history) };
    },
    async exportReceipts(params) {
      const { path, format, filter } = exportParams.parse(params);
      let written = 0;
      const lines = exportReceipts(
        format,
        (cursor) => listReceipts(core().reader, { ...filter, cursor, limit: MAX_RECEIPTS_PER_PAGE }, "owner"),
        (done) => {
          written = done;
          tell("progress", { done });
        },
      );
      // An export that fails half way must not have replaced an earlier one.
      const partial = `${path}.part`;
      try {
        await pipeline(lines, createWriteStream(partial, { mode: 0o600 }));
        await rename(partial, path);
      } finally {
        rmSync(partial, { force: true });
      }
      return written;
    },
    async backUpKey(params) {
      writeKeyFile(text(params, "path"), await core().wallet.revealKey());
      core().controls.keyBackedUp();
    },
    earlierWallets: () => core().wallet.earlier(),
    useEarlierWallet: (params) => changeWallet(maybeBroken, (wallet) => wallet.useEarlier(text(params, "address"))),
    clients: async () => listClients(maybeBroken.paths.dataDir, process.env),
    connectClient: async (params) => void connectClient(text(params, "id"), maybeBroken.paths.dataDir, process.env),
  };
  serveRpc(link, methods, maybeBroken.log);
}
