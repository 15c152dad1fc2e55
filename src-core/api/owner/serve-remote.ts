import { randomUUID } from "node:crypto";
import * as z from "zod";
import { parseLine } from "../../ipc/lines.ts";
import type { Link } from "../../ipc/link.ts";
import { NOT_PAIRED, type RemoteActions, type RemoteMethods } from "../../ipc/remote-methods.ts";
import { labelOf, type PairedTray } from "../../owner/paired-trays.ts";
import { digestOf, isSignedBy } from "../../remote/signing.ts";
import { UserError } from "../../system/errors.ts";
import { MAX_MACHINE_NAME_LENGTH, REMOTE_LINK } from "../../system/limits.ts";
import type { BrokenCore, Core } from "../core.ts";
import { serveRpc } from "../rpc-server.ts";
import { approvalView } from "../views/approval-view.ts";
import { budgetRequestView } from "../views/inbox-view.ts";
import { answerMethods } from "./answer-methods.ts";
import { remoteState } from "./remote-state.ts";
import { watchChanges } from "./watch-changes.ts";

const publicKey = z.base64url().length(43);
const pairing = z.object({
  passphrase: z.string(),
  name: z.string().min(1).max(MAX_MACHINE_NAME_LENGTH),
  publicKey,
  replaces: publicKey.optional(),
});
const signed = z.object({ publicKey, action: z.string(), signature: z.string() });
const action = z.object({
  session: z.string(),
  seq: z.int(),
  method: z.string(),
  params: z.record(z.string(), z.unknown()),
  shown: z.string().optional(),
});

/** Whatever relays the link could have shown the owner other terms than the request has. */
function checkShown(core: Core, { method, params: { id, verdict }, shown }: z.infer<typeof action>): void {
  if (!method.startsWith("approve") && verdict !== "approve") return;
  const payment = core.approvals.waiting().find((one) => one.id === id);
  const grant = core.ledger.grants.inState("waiting", core.clock.now()).find((one) => one.id === id);
  const request = payment ? approvalView(core, payment) : grant && budgetRequestView(core, grant);
  if (request && digestOf(request) !== shown)
    throw new UserError("The request is not as it was shown, so it was not approved. Look at it again.");
}

/**
 * The table of a tray on another machine. Any shell of the owner's can connect to it, so it does nothing without the
 * passphrase or a paired tray's signature. It cannot reach the key, the policy or kept content.
 */
export function serveRemote(link: Link, core: Core | BrokenCore): void {
  if ("fault" in core) return void serveRpc(link, {}, core);
  const session = randomUUID();
  let [lastSeq, version] = [0, 1];
  let opener: PairedTray | undefined;
  let silence: NodeJS.Timeout | undefined;
  let wake = (): void => {};
  void link.closed.then(() => {
    clearTimeout(silence);
    wake();
  });

  const open = (tray: PairedTray): void => {
    if (opener) return;
    opener = tray;
    // sshd takes hours to notice a sleeping laptop, and agents would be told all that time that the owner is there.
    silence = setTimeout(() => link.socket.destroy(), REMOTE_LINK.silenceMs);
    core.tray.attach(link.closed, "remote");
    core.pairedTrays.attach(tray, () => setImmediate(() => link.socket.destroySoon()), link.closed);
    core.changes.emit("change");
    void link.closed.then(() => core.changes.emit("change"));
    watchChanges(core, link.closed, () => {
      version++;
      wake();
    });
  };

  const actionsOf = (tray: PairedTray): RemoteActions => ({
    ...answerMethods(core),
    open: () => open(tray),
    pause: () => core.controls.pause(),
    resume: () => core.controls.loosen({ action: "resume" }),
    unpair: () => core.pairedTrays.unpair(tray.id),
  });

  const methods: RemoteMethods = {
    session: () => session,
    async pair(params) {
      const { passphrase, pairedTrays } = core;
      const given = pairing.parse(params);
      await passphrase.require(given.passphrase);
      const replaced = pairedTrays.find(given.replaces);
      if (replaced) await pairedTrays.unpair(replaced.id);
      await pairedTrays.pair(given.name, given.publicKey);
    },
    async act(params) {
      const given = signed.parse(params);
      const tray = core.pairedTrays.find(given.publicKey);
      if (!tray) throw new UserError(NOT_PAIRED);
      if (!isSignedBy(given.action, given.signature, tray.publicKey)) throw new UserError("The signature is wrong.");
      const asked = action.parse(parseLine(given.action));
      if (asked.session !== session || asked.seq <= lastSeq) throw new UserError("That answer has been used before.");
      lastSeq = asked.seq;
      const work = new Map(Object.entries(actionsOf(tray))).get(asked.method);
      if (!work) throw new UserError("A tray on another machine may not do that.");
      checkShown(core, asked);
      return core.ledger.forTray(labelOf(tray), () => work(asked.params));
    },
    async state({ after }) {
      silence?.refresh();
      if (opener && after === version) {
        wake();
        await new Promise<void>((resolve) => {
          const timer = setTimeout(resolve, REMOTE_LINK.pollMs);
          wake = () => resolve(clearTimeout(timer));
        });
      }
      if (link.socket.destroyed || !core.pairedTrays.find(opener?.publicKey)) throw new UserError(NOT_PAIRED);
      return remoteState(core, version);
    },
  };
  serveRpc(link, methods, core);
}
