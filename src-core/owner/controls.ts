import type { EventEmitter } from "node:events";
import { copiesOf } from "../content/copies.ts";
import type { ContentStore } from "../content/store.ts";
import type { Membership } from "../fleet/membership.ts";
import type { Loosening } from "../ipc/owner-methods.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { countSinceBackup } from "../ledger/restoration.ts";
import { importChoiceKey } from "../ledger/settings.ts";
import { type Address, networkOf, type Token } from "../money/catalog.ts";
import { ONE_DOLLAR, valueInMicroUsd } from "../money/usd.ts";
import { formatHostPattern, parseHostPattern } from "../policy/hosts.ts";
import { priceOf } from "../rails/funds.ts";
import type { Reconciler } from "../rails/reconciler.ts";
import type { Clock } from "../system/clock.ts";
import { UserError } from "../system/errors.ts";
import { removeFile } from "../system/remove.ts";
import type { Wallet } from "../wallet/wallet.ts";
import type { Approvals } from "./approvals.ts";
import type { Passphrase } from "./passphrase.ts";
import { hashOf, type PolicyStore } from "./policy-store.ts";
import type { TrayPresence } from "./tray-presence.ts";

interface Controlled {
  ledger: Ledger;
  content: ContentStore;
  paths: { downloads: string };
  clock: Clock;
  policies: PolicyStore;
  tokens(): readonly Token[];
  wallet: Wallet;
  fleet: Membership;
  reconciler: Reconciler;
  approvals: Approvals;
  tray: TrayPresence;
  passphrase: Passphrase;
  changes: EventEmitter<{ change: [] }>;
}

/** What the owner can change. Tightening is anyone's; whatever loosens goes through `loosen`, for the tray or the passphrase. */
export class Controls {
  readonly #core: Controlled;
  #requested: Loosening | null = null;

  constructor(core: Controlled) {
    this.#core = core;
  }

  /** What the command line has asked the tray to confirm, for as long as it is still to be done. */
  get requested(): Loosening | null {
    if (this.#requested && !this.#applies(this.#requested)) this.#requested = null;
    return this.#requested;
  }

  /** Resolves once a power cut could not undo it. */
  async pause(): Promise<void> {
    const { ledger } = this.#core;
    if (ledger.settings.get("paused")) return;
    ledger.transaction(() => {
      ledger.settings.set("paused", "yes");
      ledger.noteOwner("pause");
    });
    await ledger.durable();
  }

  trayConnected(closed: Promise<void>): void {
    const { ledger, tray } = this.#core;
    tray.attach(closed, "here");
    if (!ledger.settings.get("trayHasConnected"))
      ledger.transaction(() => ledger.settings.set("trayHasConnected", "yes"));
  }

  /** An agent with a shell can run any command, so without the passphrase the command line can only ask in the tray. */
  async request(loosening: Loosening, given: string): Promise<"done" | "ask_tray" | "open_tray"> {
    const { ledger, tray, passphrase, changes } = this.#core;
    if (given !== "" || !ledger.settings.get("trayHasConnected")) {
      await passphrase.require(given);
      await this.loosen(loosening);
      return "done";
    }
    this.#requested = loosening;
    changes.emit("change");
    return (await tray.summon()) ? "ask_tray" : "open_tray";
  }

  dismissRequest(): void {
    this.#requested = null;
    this.#core.changes.emit("change");
  }

  async loosen(loosening: Loosening): Promise<void> {
    const { ledger, policies, clock, fleet, changes } = this.#core;
    switch (loosening.action) {
      case "accept_policy":
        return policies.accept(loosening.fileHash);
      case "resume":
        return ledger.transaction(() => {
          this.#countSinceBackup({ resumes: true });
          ledger.settings.remove("paused");
          ledger.noteOwner("resume");
        });
      case "clear_autodeny": {
        const host = parseHostPattern(loosening.host)?.host ?? loosening.host;
        return ledger.transaction(() => {
          ledger.merchants.clearStrikes(host, clock.now());
          ledger.noteOwner("clear_autodeny", host);
        });
      }
      case "clear_outflows":
        ledger.transaction(() => {
          this.#countSinceBackup({ resumes: false });
          ledger.markOutflowsSeen();
        });
        return void changes.emit("change");
      case "count_as_spent":
        return ledger.transaction(() => {
          const count = this.#core.reconciler.countAsSpent();
          if (count > 0) ledger.noteOwner("count_as_spent", String(count));
        });
      case "skip_import":
        return ledger.transaction(() => {
          ledger.settings.set(importChoiceKey(loosening.dir), "skipped");
          ledger.noteOwner("import", "payfetch's ledger was left out");
        });
      case "leave_fleet":
        return fleet.leave();
    }
  }

  /** Denies everything that is waiting from this request's host, and puts the host on the deny list. */
  denyAndBlock(id: string): void {
    const { approvals } = this.#core;
    const waiting = approvals.waiting();
    const host = waiting.find((payment) => payment.id === id)?.host;
    if (host === undefined) throw new UserError("That request is no longer waiting.");
    for (const payment of waiting) if (payment.host === host) approvals.resolve(payment.id, "deny");
    this.block(host);
  }

  block(host: string): void {
    const entry = formatHostPattern({ host, subdomains: false, port: null });
    this.#core.policies.edit([{ path: ["deny"], was: [], value: [entry] }]);
  }

  /** Returns whether anything was kept, here or as a download. The receipt and its records stay. */
  deleteContent(receiptId: string): boolean {
    const { ledger, content, paths } = this.#core;
    const receipt = ledger.records.receipt(receiptId);
    if (!receipt) throw new UserError(`There is no receipt ${receiptId}.`);
    const payment = ledger.payments.get(receipt.paymentId ?? "");
    const copies = copiesOf(ledger, paths.downloads, receipt);
    for (const path of copies) removeFile(path);
    const wasKept = payment !== undefined && content.remove(payment.id);
    if (!wasKept && copies.length === 0) return false;
    ledger.transaction(() => {
      if (wasKept && payment.answer) ledger.apply(payment.id, { type: "deleted" });
      ledger.noteOwner("delete_content", receiptId);
    });
    ledger.emptyLog();
    return true;
  }

  keyBackedUp(): void {
    const { ledger, wallet } = this.#core;
    ledger.transaction(() => {
      ledger.settings.set("keyBackedUp", wallet.address ?? "");
      ledger.noteOwner("back_up_key", wallet.address);
    });
  }

  #countSinceBackup({ resumes }: { resumes: boolean }): void {
    const { ledger, clock, reconciler, wallet } = this.#core;
    const now = clock.now();
    const isRetired = (account: Address): boolean => !!ledger.withdrawals.replacementOf(wallet.walletOf(account));
    countSinceBackup(
      ledger,
      { now, resumes, isRetired },
      ({ network, symbol, decimals, from, amountAtomic: amount }) => {
        const token = this.#core.tokens().find((one) => one.network === network && one.symbol === symbol);
        const amountAtomic = BigInt(amount);
        const worth = token && priceOf({ token, amountAtomic }, reconciler.view(network, from), now);
        const microUsd = String(worth ?? valueInMicroUsd(amountAtomic, decimals, ONE_DOLLAR));
        return { test: networkOf(network).test, microUsd };
      },
    );
  }

  #applies(loosening: Loosening): boolean {
    const { ledger, policies, clock, fleet } = this.#core;
    switch (loosening.action) {
      case "accept_policy":
        return policies.current().changes.length > 0 && hashOf(policies.current().file.text) === loosening.fileHash;
      case "resume":
        return ledger.settings.get("paused") !== undefined;
      case "clear_autodeny":
        return ledger.merchants.autoDeniedUntil(loosening.host, clock.now()) !== null;
      case "clear_outflows":
        return ledger.hasUnseenOutflow();
      case "count_as_spent":
        return this.#core.reconciler.undecided(1).length > 0;
      case "skip_import":
        return ledger.settings.get(importChoiceKey(loosening.dir)) === undefined;
      case "leave_fleet":
        return fleet.joined;
    }
  }
}
