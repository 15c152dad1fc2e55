import type { Command } from "commander";
import { agree, type OwnerOptions, withOwnerOptions } from "./agree.ts";
import { type OwnerCall, withOwner } from "./core-link.ts";
import { say } from "./output.ts";
import { followLeftReserve } from "./reserve-progress.ts";

async function switchWallet(call: OwnerCall, address: string, options: OwnerOptions): Promise<void> {
  const { reserve, ifLeft } = await call("reserves", {});
  const lines = [
    "No money moves from the wallet. To move it to a new key, use `purser wallet replace` instead.",
    ...ifLeft,
  ];
  const passphrase = await agree(call, options, lines, "Pay from that wallet from now on?");
  if (passphrase === undefined) return;
  await call("switchWallet", { address, passphrase });
  say("The wallet is switched. Name its key in each client's settings and in your shell: any other is refused.");
  say(...(await followLeftReserve(call, reserve)));
}

export function addSwitch(wallet: Command): void {
  withOwnerOptions(wallet.command("switch <address>"), "pay from another wallet whose key you have").action(
    // The environment may already name the new key, which the core would refuse.
    (address: string, options: OwnerOptions) => withOwner((call) => switchWallet(call, address, options), {}, {}),
  );
}
