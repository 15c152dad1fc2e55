import type { Refusal } from "../policy/refusal.ts";
import { railOf } from "../rails/rails.ts";
import { type Signer, signerOn } from "../wallet/signer.ts";
import type { Result, Rules, Screening } from "./call.ts";
import type { Choice } from "./choose.ts";
import { LEFT, type Purchase } from "./context.ts";
import type { Payable } from "./invoice.ts";
import { readChain } from "./match.ts";

/** An invoice, and what has been waited for so that it can be decided. */
export interface Prepared {
  invoiced: Payable;
  signer: Signer | Refusal;
  /** By each offer's place in the invoice: what the chain said against its payees, if it was asked. */
  payeeChecks?: ReadonlyMap<number, Refusal | undefined>;
  fleetAgrees?: true;
  /** What the guards said. A call that starts again does not ask them twice. */
  screening?: Screening;
}

/** Something that takes time, and has to be known before a choice stands. It may end the call. */
export interface Preparing {
  kind: "preparing";
  done: Promise<Prepared | Result>;
}

/** Begins the next thing to wait for: the chain and then, for a payment that the policy allows, the fleet and the guards. */
export function prepare(purchase: Purchase, prepared: Prepared, choice: Choice, rules: Rules): Preparing | undefined {
  const { fleet, screen, chain } = purchase.services;
  const { call } = purchase;
  const { index, offer, decision, facts } = choice;
  const waitFor = <T>(work: Promise<T>, next: (found: T) => Prepared | Result): Preparing => ({
    kind: "preparing",
    done: purchase.until(work).then((found) => (found === LEFT ? purchase.gone() : next(found))),
  });

  if (choice.unread.length > 0) {
    const read = (network: string): Promise<void> =>
      readChain(purchase, network, (signerOn(prepared.signer, network) as Signer).address);
    return waitFor(Promise.all(choice.unread.map(read)), () => prepared);
  }
  if (decision.verdict === "refuse") return undefined;

  if (chain.checkPayees && railOf(offer.token.network).readsFirst(offer) && !prepared.payeeChecks?.has(index))
    return waitFor(chain.checkPayees(offer), (refusal) => ({
      ...prepared,
      payeeChecks: new Map(prepared.payeeChecks).set(index, refusal),
    }));

  // A payment that goes straight through meets the fleet's budget when it is reserved. The owner is not asked, nor a draw taken, for one that will not.
  const goesThrough = call.mode === "pay" && decision.verdict === "pay" && !choice.isShort;
  if (fleet?.joined && !goesThrough && !prepared.fleetAgrees)
    return waitFor(fleet.check(facts, purchase.intent ?? null), (refusal) =>
      refusal ? purchase.refuse(refusal) : { ...prepared, fleetAgrees: true },
    );

  purchase.describe({ guards: prepared.screening?.results ?? [] });
  const asking = prepared.screening || call.unguarded ? undefined : screen?.(call, prepared.invoiced.target.url, rules);
  if (!asking) return undefined;
  return waitFor(asking, (screening) => {
    purchase.describe({ guards: screening.results });
    return screening.refusal ? purchase.refuse(screening.refusal) : { ...prepared, screening };
  });
}
