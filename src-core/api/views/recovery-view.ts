import type { RecoveryView, RestoredView, StaleCause } from "../../ipc/recovery-methods.ts";
import { unseenAfter } from "../../ledger/outflows.ts";
import { lastRecoveryFile, whyStale } from "../../ledger/recovery-note.ts";
import { unresumedRestoration } from "../../ledger/restoration.ts";
import { networkOf } from "../../money/catalog.ts";
import { ownWallet } from "../../wallet/own-wallet.ts";
import type { Core } from "../core.ts";
import { viewOn } from "./chain-problems.ts";
import { outflowView } from "./receipt-view.ts";

export const NO_RECOVERY: RecoveryView = { savedTs: null, networks: [], stale: null, warning: null, restored: null };

const STALE: Readonly<Record<StaleCause, string>> = {
  key: "Your backup is stale: it holds the old wallet's key, and cannot bring back the money in the present one.",
  reserve: "Your recovery file is stale: the reserve has changed since it was saved.",
  network: "Your recovery file is stale: it does not know of a network that you have turned on since.",
  fleet: "Your recovery file is stale: this machine has joined or left a fleet since it was saved.",
  passphrase: "Your recovery file is stale: it opens only with the passphrase that you had before.",
};
const NEVER_SAVED = "Real money is on, and there is no recovery file to bring it back if this machine is lost.";

function restoredView(core: Core, networks: string[]): RestoredView | null {
  const restoration = unresumedRestoration(core.ledger);
  if (!restoration) return null;
  const isRead = (network: string): boolean => {
    const view = viewOn(core, network);
    return view !== null && view.problem === null && view.logsProblem === null && !view.catchingUp && !view.unread;
  };
  return {
    savedTs: restoration.savedTs,
    left: unseenAfter(core.ledger, restoration.seq).map(outflowView),
    isLooking: networks.some((id) => {
      const view = viewOn(core, id);
      return view ? view.problem === null && view.isComparing === true : core.wallet.accountOn(id) !== null;
    }),
    unread: networks.filter((id) => !isRead(id)).map((id) => networkOf(id).name),
  };
}

export function recoveryView(core: Core): RecoveryView {
  const { ledger, policies } = core;
  const [wallet, networks] = [ownWallet(ledger), [...(policies.accepted?.networks.keys() ?? [])]];
  const [file, stale] = [lastRecoveryFile(ledger.settings), whyStale(ledger.settings, wallet, networks)];
  const savedTs = file?.savedTs ?? null;
  const isAtRisk = savedTs === null && wallet !== undefined && networks.some((id) => !networkOf(id).test);
  const warning = stale ? STALE[stale] : isAtRisk ? NEVER_SAVED : null;
  return { savedTs, networks: file?.networks ?? [], stale, warning, restored: restoredView(core, networks) };
}
