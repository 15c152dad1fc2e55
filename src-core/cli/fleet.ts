import { text } from "node:stream/consumers";
import type { Command } from "commander";
import type { FleetAdmin, FleetStatus } from "../fleet/admin.ts";
import { dollars } from "../ipc/display.ts";
import type { TotalView } from "../ipc/views.ts";
import { UserError } from "../system/errors.ts";
import { withOwner } from "./core-link.ts";
import { loosen } from "./loosen.ts";
import { type JsonOption, print, say, warn } from "./output.ts";
import { type PassphraseOption, withPassphraseOption } from "./passphrase.ts";
import { totalsTable } from "./receipts.ts";

const URL_HELP = `
A URL holds a password, and a command line is visible to other users. Give - to read the URL from stdin, or leave it out
and set PURSER_FLEET_ADMIN_URL (PURSER_FLEET_URL for join).

Examples:
  purser fleet init ADMIN_URL --policy fleet.json
  purser fleet add ADMIN_URL build-1 | ssh build-1 purser fleet join -`;

async function urlOf(given: string | undefined, variable: string): Promise<string> {
  const url = (given === "-" ? await text(process.stdin) : (given ?? process.env[variable]))?.trim();
  if (!url) throw new UserError(`Give the database's URL, or - to read it from stdin, or set ${variable}.`);
  return url;
}

async function asAdmin<T>(url: string | undefined, work: (admin: FleetAdmin) => Promise<T>): Promise<T> {
  return (await import("../fleet/admin.ts")).FleetAdmin.run(await urlOf(url, "PURSER_FLEET_ADMIN_URL"), work);
}

/** For commands whose URL may be left out before a name. */
function urlAndName(first: string, second: string | undefined): [url: string | undefined, name: string] {
  if (second === undefined && first.includes("://")) throw new UserError("Give the member's name after the URL.");
  return second === undefined ? [undefined, first] : [first, second];
}

async function policyText(file: string, current?: string): Promise<string> {
  const { text: content, parsed } = (await import("../owner/policy-store.ts")).readPolicyFile(file, file, current);
  if ("problem" in parsed) throw new UserError(parsed.problem);
  return content;
}

function describe({ day, paused, dailyCapUsd, members, byMember, byHost, overdueHolds }: FleetStatus): string[] {
  const spend = (title: string, rows: TotalView[]): string[] =>
    rows.length === 0 ? [] : ["", ...totalsTable(title, rows)];
  return [
    `${day} UTC, with a cap of ${dollars(dailyCapUsd)}${paused ? ". The fleet is paused." : ""}`,
    `Members: ${members.join(", ") || "none"}`,
    ...spend("MEMBER", byMember),
    ...spend("HOST", byHost),
    ...(overdueHolds > 0
      ? ["", `${overdueHolds} holds are past their expiry. If their members are gone, run \`purser fleet release\`.`]
      : []),
  ];
}

async function release(url: string | undefined, options: JsonOption): Promise<void> {
  const [{ createHttpTransport }, { systemResolver }] = await Promise.all([
    import("../net/http-transport.ts"),
    import("../net/address.ts"),
  ]);
  const counts = await asAdmin(url, (admin) => admin.release(createHttpTransport(systemResolver)));
  print(counts, options, ({ lapsed, settled, undecided }) => [
    `${lapsed} holds lapsed and were released, ${settled} were spent, and the chain has not decided ${undecided}.`,
  ]);
}

export function addFleet(program: Command): void {
  const fleet = program
    .command("fleet")
    .description("share one budget among machines, on PostgreSQL")
    .addHelpText("after", URL_HELP);
  fleet
    .command("init [admin-url]")
    .description("set up a fleet in a database")
    .requiredOption("--policy <file>", "in the format of config.json")
    .action(async (url: string | undefined, { policy }: { policy: string }) => {
      const content = await policyText(policy);
      await asAdmin(url, (admin) => admin.init(content));
      say("The fleet is set up. Add a machine with `purser fleet add`.");
    });
  fleet
    .command("add <admin-url> [name]")
    .usage("[admin-url] <name>")
    .description("make a member, and print its URL")
    .action(async (first: string, second: string | undefined) => {
      const [url, name] = urlAndName(first, second);
      console.log(await asAdmin(url, (admin) => admin.add(name)));
      warn("That URL is shown only now. Give it to `purser fleet join` on the member's machine.");
    });
  fleet
    .command("remove <admin-url> [name]")
    .usage("[admin-url] <name>")
    .description("shut a member out; what it spent goes on counting")
    .action(async (first: string, second: string | undefined) => {
      const [url, name] = urlAndName(first, second);
      await asAdmin(url, (admin) => admin.remove(name));
      say(`${name} is removed.`);
    });
  fleet
    .command("status [admin-url]")
    .description("today's spending by member and by host")
    .option("--json", "print JSON")
    .action(async (url: string | undefined, options: JsonOption) =>
      print(await asAdmin(url, (admin) => admin.status()), options, describe),
    );
  fleet
    .command("policy [admin-url]")
    .description("print the fleet's policy, or replace it")
    .option("--policy <file>", "the new policy")
    .action(async (url: string | undefined, { policy }: { policy?: string }) => {
      if (policy === undefined) {
        const { maskUrls } = await import("../policy/mask-urls.ts");
        const current = await asAdmin(url, (admin) => admin.policyText());
        return say(...maskUrls(current).trimEnd().split(/\r?\n/));
      }
      await asAdmin(url, async (admin) => admin.setPolicy(await policyText(policy, await admin.policyText())));
      say("The new policy applies from the next payment.");
    });
  for (const [name, paused] of [
    ["pause", true],
    ["resume", false],
  ] as const) {
    fleet
      .command(`${name} [admin-url]`)
      .description(`${name} payments on every member`)
      .action(async (url: string | undefined) => {
        await asAdmin(url, (admin) => admin.setPaused(paused));
        say(`The fleet is ${name}d.`);
      });
  }
  fleet
    .command("upgrade [admin-url]")
    .description("bring the fleet's database up to this version; members go on paying meanwhile")
    .action(async (url: string | undefined) => {
      await asAdmin(url, (admin) => admin.upgrade());
      say("The fleet's database is up to date.");
    });
  fleet
    .command("release [admin-url]")
    .description("settle or release expired holds, as the chain shows them")
    .option("--json", "print JSON")
    .action(release);
  fleet
    .command("join [member-url]")
    .description("spend from a fleet's budget on this machine")
    .action(async (given: string | undefined) => {
      const url = await urlOf(given, "PURSER_FLEET_URL");
      await withOwner((call) => call("joinFleet", { url }));
      say("This machine is in the fleet. A payment must now pass its own policy and the fleet's.");
    });
  withPassphraseOption(fleet.command("leave"))
    .description("go back to this machine's own budget")
    .action((options: PassphraseOption) =>
      withOwner(async (call) =>
        (await call("state")).status.fleet
          ? loosen(call, { action: "leave_fleet" }, options, "This machine has left the fleet.")
          : say("This machine is in no fleet."),
      ),
    );
}
