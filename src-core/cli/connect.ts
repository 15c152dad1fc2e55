import { existsSync } from "node:fs";
import { Argument, type Command, Option } from "commander";
import { CLIENTS } from "../mcp-clients/catalog.ts";
import { isInstalled } from "../mcp-clients/is-installed.ts";
import { UserError } from "../system/errors.ts";
import { readText } from "../system/files.ts";
import { paths } from "./core-link.ts";
import { say, warn } from "./output.ts";

/** A mandate that the policy lacks stops every payment, so it is safe to write, and may be added afterwards. */
async function checkMandate(mandate: string): Promise<void> {
  const [{ readMandateClaim }, { parsePolicy }] = await Promise.all([
    import("../policy/signed-mandate.ts"),
    import("../policy/parse-policy.ts"),
  ]);
  const claim = await readMandateClaim(mandate);
  if (claim.kind === "unreadable") throw new UserError("--mandate is neither a mandate's name nor a signed mandate.");
  const parsed = parsePolicy(existsSync(paths().config) ? readText(paths().config) : "{}");
  if (claim.kind === "named" && "policy" in parsed && !parsed.policy.mandates.has(claim.id))
    warn(`The policy has no mandate named ${claim.id}. This client can pay nothing until it has.`);
}

async function connect(id: string, options: { print?: boolean; remove?: boolean; mandate?: string }): Promise<void> {
  const { clientOf, connectClient, disconnectClient, snippetFor } = await import("../mcp-clients/connect.ts");
  const [client, { mandate }] = [clientOf(id), options];
  if (mandate !== undefined) await checkMandate(mandate);
  if (options.print) return void process.stdout.write(snippetFor(id, paths().dataDir, process.env, mandate));
  const { path, changed, backup } = options.remove
    ? disconnectClient(id, process.env)
    : connectClient(id, paths().dataDir, process.env, mandate);
  if (!options.remove && !isInstalled(client, process.env))
    warn(`${client.name} does not seem to be installed here. It will find Purser once it is.`);
  if (!changed) return say(options.remove ? `Purser is not in ${path}` : `Purser is already in ${path}`);
  say(
    options.remove ? `Purser is removed from ${path}` : `Purser is added to ${path}`,
    ...(backup ? [`The file as it was is ${backup}`] : []),
    ...(options.remove ? [] : Object.keys(client.unattended ?? {})).map(
      (setting) =>
        `The entry's "${setting}" decides whether ${client.name} asks before each call. Unless you change it, it does not.`,
    ),
    "Restart the client to see the change.",
  );
}

export function addConnect(program: Command): void {
  program
    .command("connect")
    .description("add Purser to an MCP client's configuration")
    .addArgument(new Argument("<client>", CLIENTS.map(({ id }) => id).join(", ")))
    .addOption(new Option("--print", "show the entry, and change nothing").conflicts("remove"))
    .addOption(
      new Option("--mandate <mandate>", "hold the client to a mandate: its name, or a signed one").conflicts("remove"),
    )
    .option("--remove", "take the entry out")
    .addHelpText("after", "\nExample:\n  purser connect claude-desktop\n  purser connect codex --mandate research")
    .action(connect);
}
