import { isAbsolute } from "node:path";
import * as z from "zod";
import type { Confirmation, WithdrawalMethods } from "../../ipc/withdrawal-methods.ts";
import { planReplacement } from "../../owner/plan-replacement.ts";
import { type Plan, planWithdrawal } from "../../owner/plan-withdrawal.ts";
import { addRelayers, relayersView } from "../../owner/relayer-choice.ts";
import { newId } from "../../payment/new-id.ts";
import type { Withdrawal } from "../../payment/withdrawal.ts";
import { UserError } from "../../system/errors.ts";
import { PLAN_LIFETIME_MS } from "../../system/limits.ts";
import type { Core } from "../core.ts";
import { withdrawalsView, withdrawalView } from "../views/withdrawal-view.ts";

const withdrawalRequest = z.strictObject({
  to: z.string(),
  amount: z.string(),
  network: z.string().optional(),
  token: z.string().optional(),
  from: z.string().optional(),
});

const replacementRequest = z.strictObject({ keyFile: z.string().refine(isAbsolute, "must be a full path").optional() });

/** `requireOwner` throws unless the passphrase shows that the owner is asking. */
export function withdrawalMethods(
  core: Core,
  requireOwner: (passphrase: string | undefined) => Promise<void>,
): WithdrawalMethods {
  /** Holds the last plan of one kind that this connection was shown. */
  function lastPlan<Result>(): {
    show<View>(plan: Plan<View, Result>): Omit<View, "planId"> & { planId: string };
    confirm(params: Confirmation): Promise<Result>;
  } {
    let last: { planId: string; at: number; carryOut(): Promise<Result> } | undefined;
    return {
      show({ view, carryOut }) {
        last = { planId: newId(), at: core.clock.now(), carryOut };
        return { ...view, planId: last.planId };
      },
      async confirm({ planId, passphrase }) {
        await requireOwner(passphrase);
        const plan = last;
        if (!plan || plan.planId !== planId || Math.abs(core.clock.now() - plan.at) > PLAN_LIFETIME_MS)
          throw new UserError("What was shown is out of date, or was already confirmed. Start again.");
        last = undefined;
        return plan.carryOut();
      },
    };
  }

  const [withdrawal, replacement] = [lastPlan<Withdrawal>(), lastPlan<void>()];
  return {
    planWithdrawal: async (params) =>
      withdrawal.show(await planWithdrawal(core.moving, withdrawalRequest.parse(params))),
    withdraw: async (params) => withdrawalView(core, await withdrawal.confirm(params)),
    planReplacement: async (params) =>
      replacement.show(await planReplacement(core.moving, replacementRequest.parse(params).keyFile)),
    replaceWallet: (params) => replacement.confirm(params),
    withdrawals: () => withdrawalsView(core),
    relayers: (params) => relayersView(core.policies, z.string().optional().parse(params.network)),
    async clearRelayers({ passphrase }) {
      await requireOwner(passphrase);
      core.policies.edit([{ path: ["facilitators"], value: [] }]);
    },
    async addRelayers({ names, passphrase }) {
      // A machine that has only a reserve's phrase has no owner yet: whoever made its wallet could set the passphrase.
      const { wallet, passphrase: stored } = core;
      if (stored.isSet || wallet.address !== null || wallet.awaited !== null) await requireOwner(passphrase);
      addRelayers(core.policies, z.array(z.string()).parse(names));
      return relayersView(core.policies);
    },
  };
}
