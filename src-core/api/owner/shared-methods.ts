import * as z from "zod";
import type { Loosening, SharedOwnerMethods, WalletView } from "../../ipc/owner-methods.ts";
import { saveRecoveryFile } from "../../owner/save-recovery.ts";
import { UserError } from "../../system/errors.ts";
import type { Consent } from "../../wallet/wallet.ts";
import type { BrokenCore, Core } from "../core.ts";
import { findMoney } from "./find-money.ts";
import { ownerState } from "./owner-state.ts";
import { restoreBackup } from "./restore-backup.ts";
import { statementMethods } from "./statement-methods.ts";

export const loosening: z.ZodType<Loosening> = z.discriminatedUnion("action", [
  z.strictObject({ action: z.enum(["resume", "leave_fleet"]) }),
  z.strictObject({ action: z.enum(["clear_outflows", "count_as_spent"]) }),
  z.strictObject({ action: z.literal("skip_import"), dir: z.string() }),
  z.strictObject({ action: z.literal("accept_policy"), fileHash: z.string() }),
  z.strictObject({ action: z.literal("clear_autodeny"), host: z.string() }),
]);

export const policyEdits = z.array(
  z.strictObject({ path: z.array(z.string()).min(1), value: z.unknown().optional(), was: z.unknown().optional() }),
);

const saveRequest = z.object({ path: z.string(), passphrase: z.string(), turningOn: z.string().optional() });

export function text<Name extends string>(params: Record<Name, string>, name: Name): string {
  return z.string(`\`${name}\` must be text`).parse(params[name]);
}

/** Without a `passphrase`, the change cannot take the place of the wallet that the data directory remembers. */
export async function changeWallet(
  core: Core,
  passphrase: string | undefined,
  change: (wallet: Core["wallet"], consent: Consent) => Promise<unknown>,
): Promise<WalletView> {
  const { wallet } = core;
  if (passphrase) await core.passphrase.require(passphrase);
  await change(wallet, { mayReplace: Boolean(passphrase) });
  return wallet.view;
}

const NEEDS_KEY =
  "The first passphrase opens the way to the wallet's money, so it needs the wallet's key, and this command was given none. Nothing was changed. The owner can use the Purser app instead: it is set there, under Wallet.";

/** What the owner can do even when the ledger cannot be opened: see why, and restore it. */
export function rescueMethods(core: Core | BrokenCore): Pick<SharedOwnerMethods, "state" | "restore"> {
  return { state: () => ownerState(core), restore: (params) => restoreBackup(core, params) };
}

/** For one connection. */
export function sharedMethods(core: Core, from: "tray" | "terminal"): SharedOwnerMethods {
  let hasStoredKey = false;
  const storing = async (...how: Parameters<typeof changeWallet>): Promise<WalletView> => {
    const view = await changeWallet(...how);
    hasStoredKey = true;
    return view;
  };
  return {
    ...statementMethods(core),
    ...rescueMethods(core),
    saveRecoveryFile: (params) => saveRecoveryFile(core, saveRequest.parse(params)),
    pause: () => core.controls.pause(),
    createWallet: (params) => storing(core, params?.passphrase, (wallet, consent) => wallet.create(consent)),
    importWallet: (params) =>
      storing(core, params.passphrase, (wallet, consent) => wallet.import(text(params, "key"), consent)),
    findMoney: () => findMoney(core),
    checkWallet: () => changeWallet(core, undefined, (wallet) => wallet.unlock()),
    unpairTray: (params) => core.pairedTrays.unpair(text(params, "id")),
    async setPassphrase(params) {
      const { passphrase, wallet } = core;
      if (from === "terminal" && !passphrase.isSet && !hasStoredKey) {
        if (!params.wallet) throw new UserError(NEEDS_KEY);
        await wallet.claim(params.wallet, "owner");
      }
      await passphrase.set(text(params, "passphrase"), params.current, from);
    },
    testNotice: () => core.notices.sendTest(),
  };
}
