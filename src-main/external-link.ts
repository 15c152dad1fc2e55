import type { NetworkView } from "../src-core/ipc/owner-methods.ts";
import type { ExternalLink } from "./bridge.ts";

const SHAPES = { address: /^0x[0-9a-f]{40}$/i, tx: /^0x[0-9a-f]{64}$/i };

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
    return `${network.explorerUrl}/${link.kind}/${link.value}`;
  }
  throw new Error("That is not a link that Purser opens.");
}
