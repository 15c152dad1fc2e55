import type { NetworkView } from "../src-core/ipc/owner-methods.ts";
import { ACCOUNT, TRANSACTION_ID } from "../src-core/system/shapes.ts";
import type { ExternalLink } from "./bridge.ts";

const SHAPES = { address: ACCOUNT, tx: TRANSACTION_ID };

/** A window names a place, never a URL, so only the catalog's sites can be opened. */
export function urlOf(link: ExternalLink, catalog: readonly NetworkView[]): string {
  const network = catalog.find(({ id }) => id === link.network);
  if (link.kind === "faucet" && network?.faucetUrl) return network.faucetUrl;
  if (
    (link.kind === "address" || link.kind === "tx") &&
    network &&
    typeof link.value === "string" &&
    SHAPES[link.kind].test(link.value)
  ) {
    // Solana's explorer is told the network in the query.
    const [site, query] = network.explorerUrl.split(/(?=\?)/);
    return `${site}/${link.kind}/${link.value}${query ?? ""}`;
  }
  throw new Error("That is not a link that Purser opens.");
}
