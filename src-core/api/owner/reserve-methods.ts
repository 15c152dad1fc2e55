import * as z from "zod";
import type { ReserveMethods } from "../../ipc/reserve-methods.ts";
import { lowerAddress } from "../../money/catalog.ts";
import { newId } from "../../payment/new-id.ts";
import type { ReserveTransfer } from "../../payment/reserve.ts";
import { UserError } from "../../system/errors.ts";
import { PHRASE_PLAN_MS, PLAN_LIFETIME_MS } from "../../system/limits.ts";
import type { Core } from "../core.ts";
import { reservesView, reserveTransferView } from "../views/reserve-view.ts";
import { text } from "./shared-methods.ts";

const reserveRequest = z.strictObject({
  allowance: z.string(),
  home: z.string().optional(),
  network: z.string().optional(),
  hasPhrase: z.boolean().optional(),
});

const withdrawalRequest = z.strictObject({
  phrase: z.string(),
  to: z.string(),
  amount: z.string(),
  network: z.string().optional(),
});

/**
 * For one connection. `requireOwner` throws unless the passphrase shows that the owner is asking: otherwise an agent
 * could have the owner fund a phrase of its own. The code that reads a phrase is loaded only when one is given.
 */
export function reserveMethods(
  core: Core,
  requireOwner: (passphrase: string | undefined) => Promise<void>,
  closed: Promise<unknown>,
): ReserveMethods {
  /** Holds a plan until its time is up or the connection closes. A withdrawal's has the key, so it is dropped and not just refused. */
  function held<Work>(lifetimeMs: number): { show(work: Work): string; get(id: string): Work; drop(): void } {
    let last: { planId: string; work: Work; cancel(): void } | undefined;
    const drop = (): void => {
      last?.cancel();
      last = undefined;
    };
    return {
      drop,
      show(work) {
        drop();
        last = { planId: newId(), work, cancel: core.clock.after(lifetimeMs, drop) };
        void closed.then(drop);
        return last.planId;
      },
      get(planId) {
        if (last?.planId === planId && last) return last.work;
        throw new UserError("What was shown is out of date, or was already confirmed. Start again.");
      },
    };
  }

  const making = held<(phrase: string) => Promise<unknown>>(PHRASE_PLAN_MS);
  const withdrawing = held<() => Promise<ReserveTransfer>>(PLAN_LIFETIME_MS);
  return {
    async reserves({ read }) {
      if (read) await core.reserving.read();
      return reservesView(core);
    },
    async planReserve(params) {
      const { planReserve } = await import("../../reserve/making.ts");
      const { view, create } = await planReserve(core.reserving, reserveRequest.parse(params));
      return { ...view, planId: making.show(create) };
    },
    async createReserve(params) {
      await requireOwner(params.passphrase);
      await making.get(params.planId)(text(params, "phrase"));
      making.drop();
      return reservesView(core);
    },
    async renewReserve(params) {
      await requireOwner(params.passphrase);
      const { renew } = await import("../../reserve/making.ts");
      await renew(core.reserving, text(params, "phrase"), z.string().optional().parse(params.allowance));
      return reservesView(core);
    },
    async sendReserveHome(params) {
      const reserve = core.ledger.reserves.get(lowerAddress(text(params, "address").trim()));
      if (!reserve) throw new UserError("Purser knows no reserve at that address.");
      await core.reserving.sendHome(reserve);
      return reservesView(core);
    },
    async planReserveWithdrawal(params) {
      const { planWithdrawal } = await import("../../reserve/withdrawing.ts");
      const { view, carryOut } = await planWithdrawal(core.reserving, withdrawalRequest.parse(params));
      return { ...view, planId: withdrawing.show(carryOut) };
    },
    async withdrawFromReserve({ planId, passphrase }) {
      // The alarm takes it for the owner's, so an agent that has found the phrase must not be able to ask for it.
      await core.passphrase.requireIfSet(passphrase);
      const carryOut = withdrawing.get(planId);
      withdrawing.drop();
      return reserveTransferView(core, await carryOut());
    },
  };
}
