import { ask } from "./ask.ts";
import type { Result } from "./call.ts";
import { awaitNewChallenge, type Taken } from "./challenge.ts";
import { LEFT, type Purchase } from "./context.ts";
import { draw } from "./draw.ts";
import { hold } from "./hold.ts";
import { getInvoice, type Payable } from "./invoice.ts";
import { match } from "./match.ts";
import type { Prepared } from "./prepare.ts";
import { collect, send } from "./send.ts";

function withWires(result: Result, { invoice }: Payable): Result {
  return result.receipt.dryRun ? { ...result, wires: invoice.offers.map(({ offer }) => offer.wire) } : result;
}

/** The one path from a request to its receipt. Any step may end the call with a result. */
export async function runPurchase(purchase: Purchase): Promise<Result> {
  const { wallet } = purchase.services;
  /** From the round before, so that a call that has to start again does not send its request, or ask the guards, twice. */
  let known: Prepared | undefined;
  /** The invoices that turned out to be another purchase's. */
  let taken: Taken[] = [];
  for (;;) {
    // Has this request been bought already, or begun?
    const earlier = await match(purchase);
    if (earlier.kind === "result") return earlier;
    if (earlier.kind === "sending") return collect(purchase, earlier);
    if (earlier.kind === "waiting") {
      // The owner's answer is a change in the ledger like any other. Whatever was learnt before it is stale.
      const unanswered = await ask(purchase, earlier.payment);
      if (unanswered) return unanswered;
      known = undefined;
      taken = [];
      continue;
    }

    // Send it unpaid, to learn the price. A pass or a sign-in may open it without one.
    const invoice = await getInvoice(purchase, earlier, known?.invoiced, taken.length > 0);
    if (invoice.kind === "result") return invoice;

    const signer = wallet.ready() ?? (await purchase.until(wallet.unlock()));
    if (signer === LEFT) return withWires(purchase.gone(), invoice);
    known = { invoiced: invoice, signer, screening: known?.screening };

    // Decide, and either hold the price or put it to the owner. After each wait for the chain, the fleet or the guards, decide afresh.
    let held = hold(purchase, known);
    while (held.kind === "preparing") {
      const prepared = await held.done;
      if ("kind" in prepared) return withWires(prepared, invoice);
      known = prepared;
      held = hold(purchase, known);
    }
    if (held.kind === "result") return withWires(held, invoice);
    if (held.kind === "changed") continue;

    // The merchant gave another purchase the same challenge, which can be paid only once.
    if (held.kind === "taken") {
      const refused = await awaitNewChallenge(purchase, held, taken);
      if (refused) return refused;
      taken.push(held);
      known = undefined;
      continue;
    }

    // Only money is lacking, and today's draw from the owner's reserve covers it.
    if (held.kind === "short") {
      const undrawn = await draw(purchase, held);
      if (undrawn) return undrawn;
      continue;
    }

    // Sign, send, keep the answer and write the receipt. From here the payment goes on whether or not its caller waits.
    return collect(purchase, send(purchase, held));
  }
}
