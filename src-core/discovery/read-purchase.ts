import { unescape as unescapeName } from "node:querystring";
import { isEverybodys, privateToOf, type Receipt } from "../payment/receipt.ts";
import { productOf } from "../payment/request.ts";
import type { Entry } from "./listing-index.ts";
import { newListing } from "./new-listing.ts";

/**
 * A paid receipt as entries of the index, each with who may find it. They follow `sightOf` in api/views/discretion.ts:
 * the agent's clients see the path and the price, and only those that see the whole receipt get the merchant's words.
 * The query, the body and the agent's reason say what was asked and not what is sold, so none of them is indexed.
 */
export function entriesOf(receipt: Receipt): Entry[] {
  const { outcome, quote, agent, method, notes, ts } = receipt;
  const privateTo = privateToOf(receipt);
  if (!quote || (outcome !== "paid_delivered" && outcome !== "paid_not_delivered")) return [];
  const [url, tool] = productOf(receipt.url).split("#");
  const { network, asset, payTo, amountAtomic, maxFeeAtomic } = quote;
  const scheme = quote.scheme === "upto" ? "upto" : "exact";
  const listingWith = (description: string | null): Entry["listing"] | undefined =>
    newListing("purchases", {
      url,
      method,
      text: { tool: method === "MCP" && tool ? unescapeName(tool) : undefined, description },
      offers: [{ scheme, network, asset, payTo, amountAtomic, maxFeeAtomic, microUsd: Number(quote.priceMicroUsd) }],
      updatedAt: ts,
    });
  const [outline, whole] = [listingWith(null), listingWith(quote.description)];
  if (!outline || !whole) return [];
  const isShared = isEverybodys({ notes });
  if (privateTo === undefined && !isShared) return [{ listing: whole, agent }];
  return [
    { listing: outline, agent: isShared ? undefined : agent, isOutline: true },
    ...(quote.description ? [{ listing: whole, agent, client: privateTo }] : []),
  ];
}
