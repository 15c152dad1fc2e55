import { join } from "node:path";

/** Ends a message that names the app and the `purser` command. Someone who installed only the Claude Desktop bundle has neither. */
export const GET_TRAY = `If they have neither, \`node "${join(import.meta.dirname, "purser.cjs")}" tray\` installs and opens the app`;
