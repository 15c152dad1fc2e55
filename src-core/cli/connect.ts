import { existsSync } from "node:fs";
import { Argument, type Command, Option } from "commander";
import { readRemoteServer } from "../ipc/remote-server.ts";
import { CLIENTS, type McpClient } from "../mcp-clients/catalog.ts";
import type { EntryOptions } from "../mcp-clients/entry.ts";
import { isInstalled } from "../mcp-clients/is-installed.ts";
import { UserError } from "../system/errors.ts";
import { readText } from "../system/files.ts";
import { paths } from "./core-link.ts";
import { say, warn } from "./output.ts";
import { collect } from "./request-flags.ts";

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

interface Options {
  print?: boolean;
  remove?: boolean;
  unattended?: boolean;
  mandate?: string;
  server?: string;
  name?: string;
  header?: string[];
}

function serverOf(
  { server, name: given, header }: Options,
  known: { name: string; url: string }[],
): EntryOptions["server"] {
  if (server === undefined) {
    if (given !== undefined || header) throw new UserError("--name and --header go with --server URL.");
    return undefined;
  }
  if (header?.some((one) => !/^[^:\s]+\s*:/.test(one)))
    throw new UserError('--header takes a name and a value, like "Authorization: Bearer KEY".');
  const { url, headers } = readRemoteServer(server, header?.join("\n"));
  // Clients put this before each tool's name, and model APIs take 64 characters in all.
  const name =
    given ??
    known.find((one) => one.url === url)?.name ??
    new URL(url).hostname
      .replace(/^(www|mcp|api)\./, "")
      .replace(/\W+/g, "-")
      .slice(0, 24);
  if (!/^[\w-]{1,32}$/.test(name) || name === "purser")
    throw new UserError("--name is up to 32 letters, digits, - and _, and not purser.");
  return { url, name, headers: header && JSON.stringify(headers) };
}

function describePrompt({ name }: McpClient, unattended: boolean): string {
  return unattended
    ? `${name} calls these tools without asking, even from inside its sandbox. --no-unattended has it ask again.`
    : `${name} keeps its own prompt for these tools. To run it with nobody there, connect with --unattended.`;
}

async function connect(id: string, options: Options): Promise<void> {
  const { clientOf, connectClient, disconnectClient, serversOf, snippetFor } = await import(
    "../mcp-clients/connect.ts"
  );
  const [client, { mandate }] = [clientOf(id), options];
  const servers = serversOf(id, process.env);
  const entry = { mandate, unattended: options.unattended, server: serverOf(options, servers) };
  const what = entry.server ? `The server ${entry.server.name}` : "Purser";
  if (mandate !== undefined) await checkMandate(mandate);
  if (options.unattended !== undefined && !client.unattended)
    warn(`${client.name} has no setting in an entry for whether it asks before a call. Choose that in the client.`);
  if (options.print) return void process.stdout.write(snippetFor(id, paths().dataDir, process.env, entry));
  const { path, changed, backup, unattended, lacksSecret } = options.remove
    ? disconnectClient(id, process.env, entry)
    : connectClient(id, paths().dataDir, process.env, entry);
  if (!options.remove && !isInstalled(client, process.env))
    warn(`${client.name} does not seem to be installed here. It will find Purser once it is.`);
  if (lacksSecret)
    warn(
      `${path} is in a git repository, so it gets no secret, and a session of ${client.name} cannot read what an earlier one bought. To give it one, have git ignore the file, and connect again.`,
    );
  // They are the same agent, so a mandate that missed them would hold it to nothing.
  for (const server of entry.server ? [] : servers) {
    if (options.remove)
      warn(`The server ${server.name} still pays through Purser. Remove it with --server and its URL.`);
    else if (mandate !== undefined && connectClient(id, paths().dataDir, process.env, { mandate, server }).changed)
      say(`The server ${server.name} is held to the mandate too.`);
  }
  if (!changed) return say(options.remove ? `${what} is not in ${path}` : `${what} is already in ${path}`);
  say(
    options.remove ? `${what} is removed from ${path}` : `${what} is added to ${path}`,
    ...(backup ? [`The file as it was is ${backup}`] : []),
    ...(options.remove || !client.unattended ? [] : [describePrompt(client, unattended)]),
    "Restart the client to see the change.",
  );
}

export function addConnect(program: Command): void {
  program
    .command("connect")
    .description("add Purser to an MCP client's configuration")
    .addArgument(new Argument("<client>", CLIENTS.map(({ id }) => id).join(", ")))
    .option("--print", "show the entry, and change nothing")
    .option("--mandate <mandate>", "hold the client to a mandate: its name, or a signed one")
    .option("--unattended", "turn off the client's own prompt for these tools (codex, gemini)")
    .option("--no-unattended", "turn that prompt on again")
    .option("--server <url>", "add that remote MCP server instead, with Purser in front of it to pay")
    .option("--name <name>", "what the client calls that server")
    .option("-H, --header <header>", 'sent to that server, like "Authorization: Bearer KEY"; may be repeated', collect)
    .addOption(new Option("--remove", "take the entry out").conflicts(["print", "mandate", "unattended"]))
    .addHelpText(
      "after",
      "\nExample:\n  purser connect claude-desktop\n  purser connect codex --mandate research\n  purser connect cursor --server https://mcp.example.com/mcp",
    )
    .action(connect);
}
