import { homedir } from "node:os";
import { join } from "node:path";
import { appConfigFolder, claudeDesktopConfig, type Environment } from "../system/platform.ts";

export interface McpClient {
  id: string;
  name: string;
  /** The file for all of the user's projects. */
  configPath(environment: Environment): string;
  /** The key that holds the servers. */
  section: "mcpServers" | "servers" | "mcp_servers";
  /** Whether an entry says `"type": "stdio"`. */
  typed?: true;
}

export const CLIENTS: readonly McpClient[] = [
  {
    id: "claude-desktop",
    name: "Claude Desktop",
    section: "mcpServers",
    configPath: claudeDesktopConfig,
  },
  {
    id: "claude-code",
    name: "Claude Code",
    section: "mcpServers",
    typed: true,
    configPath: (env) => join(env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json"),
  },
  {
    id: "cursor",
    name: "Cursor",
    section: "mcpServers",
    typed: true,
    configPath: () => join(homedir(), ".cursor", "mcp.json"),
  },
  {
    id: "vscode",
    name: "VS Code",
    section: "servers",
    typed: true,
    configPath: (env) => join(appConfigFolder(env), "Code", "User", "mcp.json"),
  },
  {
    id: "codex",
    name: "Codex",
    section: "mcp_servers",
    configPath: (env) => join(env.CODEX_HOME || join(homedir(), ".codex"), "config.toml"),
  },
];
