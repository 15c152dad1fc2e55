import type { Command } from "commander";
import { dollars } from "../ipc/display.ts";
import { findNetwork, NETWORKS, onNetwork } from "../money/catalog.ts";
import { UserError } from "../system/errors.ts";
import { acceptOnly, OTHER_EDIT } from "./accept-only.ts";
import { agree, type OwnerOptions, withOwnerOptions } from "./agree.ts";
import { withOwner } from "./core-link.ts";
import { say } from "./output.ts";

function enable(name: string, options: OwnerOptions): Promise<void> {
  const network = findNetwork(name);
  if (!network)
    throw new UserError(`Purser knows no such network. It knows ${NETWORKS.map(({ slug }) => slug).join(", ")}.`);
  return withOwner(async (call) => {
    const { accepted, problem, changes } = (await call("state")).policy;
    if (problem || !accepted) throw new UserError(problem ?? OTHER_EDIT);
    if (network.id in accepted.networks) return say(`${network.name} is already enabled.`);
    if (changes.length > 0) throw new UserError(OTHER_EDIT);
    const [daily, atOnce] = [accepted.caps.dailyUsd, accepted.approval.thresholdUsd].map(dollars);
    const terms = `Agents will be able to pay ${onNetwork(network.id)}, within your limits: ${daily} a day, and ${atOnce} at a time without asking.`;
    const passphrase = await agree(call, options, [terms], `Turn on ${network.test ? "test" : "real"} money there?`);
    if (passphrase === undefined) return;
    const path = ["networks", network.id];
    await acceptOnly(call, passphrase, {
      edit: { path, was: null, value: {} },
      undo: { path },
      isMade: ({ networks }) => networks[network.id]?.rpcUrl.join() === network.rpcUrl,
    });
    say(`${network.name} is enabled. \`purser wallet show\` says how to add money.`);
    if (!network.test) say("First save a recovery file: `purser backup FILE --with-keys`.");
  });
}

export function addEnable(wallet: Command): void {
  withOwnerOptions(wallet.command("enable"), "let agents pay on a network; `base` turns on real money")
    .argument("<network>", "such as base, tempo or solana")
    .action(enable);
}
