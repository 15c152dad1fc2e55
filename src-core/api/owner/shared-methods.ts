import * as z from "zod";
import type { Loosening, SharedOwnerMethods, WalletView } from "../../ipc/owner-methods.ts";
import { type BrokenCore, type Core, working } from "../core.ts";
import { ownerState } from "./owner-state.ts";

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

export function text<Name extends string>(params: Record<Name, string>, name: Name): string {
  return z.string(`\`${name}\` must be text`).parse(params[name]);
}

export async function changeWallet(
  core: Core | BrokenCore,
  change: (wallet: Core["wallet"]) => Promise<unknown>,
): Promise<WalletView> {
  const { wallet } = working(core);
  await change(wallet);
  return wallet.view;
}

export function sharedMethods(core: Core | BrokenCore, from: "tray" | "terminal"): SharedOwnerMethods {
  return {
    state: () => ownerState(core),
    pause: () => working(core).controls.pause(),
    createWallet: () => changeWallet(core, (wallet) => wallet.create(from)),
    importWallet: (params) => changeWallet(core, (wallet) => wallet.import(text(params, "key"), from)),
    checkWallet: () => changeWallet(core, (wallet) => wallet.unlock()),
    unpairTray: (params) => working(core).pairedTrays.unpair(text(params, "id")),
    setPassphrase: (params) => working(core).passphrase.set(text(params, "passphrase"), params.current, from),
    testNotice: () => working(core).notices.sendTest(),
  };
}
