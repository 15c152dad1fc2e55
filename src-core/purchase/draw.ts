import type { Address, Token } from "../money/catalog.ts";
import type { Result } from "./call.ts";
import { LEFT, type Purchase } from "./context.ts";

/** A payment that would be made now, if the wallet had today's draw from the reserve. */
export interface Short {
  kind: "short";
  token: Token;
  payer: Address;
}

/** Waits for the draw, which every waiting payment shares. It holds no budget: the payment is decided again afterwards. */
export async function draw(purchase: Purchase, { token, payer }: Short): Promise<Result | undefined> {
  purchase.call.onProgress?.({ stage: "paying" });
  const refusal = await purchase.until(Promise.resolve(purchase.services.draws?.draw(token, payer)));
  if (refusal === LEFT) return purchase.gone();
  return refusal && purchase.refuse(refusal);
}
