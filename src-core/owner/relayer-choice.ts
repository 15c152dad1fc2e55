import type { RelayersView } from "../ipc/withdrawal-methods.ts";
import { findNetwork } from "../money/catalog.ts";
import { parseHttpUrl } from "../policy/hosts.ts";
import { UserError } from "../system/errors.ts";
import { KNOWN_RELAYERS, knownRelayerAt, relayerLabel, relayersOnOffer } from "../system/known-relayers.ts";
import type { PolicyStore } from "./policy-store.ts";

/** With a network, only those that could serve it are on offer. It contacts nobody. */
export function relayersView(policies: PolicyStore, network?: string): RelayersView {
  const urls = policies.accepted?.facilitators ?? [];
  const isReal = network !== undefined && findNetwork(network)?.test !== true;
  return {
    picked: urls.map((url) => relayerLabel(new URL(url).host)),
    offered: relayersOnOffer(urls, !isReal),
  };
}

/** `any` is all that Purser knows. */
function urlsOf(given: string): string[] {
  const [text, name] = [given.trim(), given.trim().toLowerCase()];
  const known = KNOWN_RELAYERS.filter((one) => name === "any" || name === one.name || one === knownRelayerAt(text));
  if (known.length > 0) return known.map(({ url }) => url);
  if (parseHttpUrl(text)) return [text];
  // The text is not repeated: it may be a URL with a key in it.
  const names = KNOWN_RELAYERS.map((one) => one.name).join(", ");
  throw new UserError(`Purser knows no such relayer. Give one of ${names}, "any", or an x402 facilitator's URL.`);
}

/** Adds them to the end of the policy's `facilitators`, and accepts no other edit with that. */
export function addRelayers(policies: PolicyStore, names: string[]): void {
  policies.edit([{ path: ["facilitators"], was: [], value: [...new Set(names.flatMap(urlsOf))] }]);
}
