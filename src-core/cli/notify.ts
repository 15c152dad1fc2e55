import type { Command } from "commander";
import { withOwner } from "./core-link.ts";
import { say } from "./output.ts";

export function addNotify(program: Command): void {
  program
    .command("notify")
    .description("notices to a phone or a webhook, as the policy's `notify` says")
    .command("test")
    .description("send a test notice")
    .action(async () => {
      await withOwner((call) => call("testNotice"));
      say("The server took the notice.");
    });
}
