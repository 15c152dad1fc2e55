import { Argument, type Command, Option } from "commander";
import { CLIENTS } from "../mcp-clients/catalog.ts";
import { paths } from "./core-link.ts";
import { say } from "./output.ts";

async function connect(id: string, options: { print?: boolean; remove?: boolean }): Promise<void> {
  const { connectClient, disconnectClient, snippetFor } = await import("../mcp-clients/connect.ts");
  if (options.print) return void process.stdout.write(snippetFor(id, paths().dataDir, process.env));
  const { path, changed, backup } = options.remove
    ? disconnectClient(id, process.env)
    : connectClient(id, paths().dataDir, process.env);
  if (!changed) return say(options.remove ? `Purser is not in ${path}` : `Purser is already in ${path}`);
  say(
    options.remove ? `Purser is removed from ${path}` : `Purser is added to ${path}`,
    ...(backup ? [`The file as it was is ${backup}`] : []),
    "Restart the client to see the change.",
  );
}

export function addConnect(program: Command): void {
  program
    .command("connect")
    .description("add Purser to an MCP client's configuration")
    .addArgument(new Argument("<client>", CLIENTS.map(({ id }) => id).join(", ")))
    .addOption(new Option("--print", "show the entry, and change nothing").conflicts("remove"))
    .option("--remove", "take the entry out")
    .addHelpText("after", "\nExample:\n  purser connect claude-desktop")
    .action(connect);
}
