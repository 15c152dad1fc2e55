import { createInterface } from "node:readline/promises";

/** Reads a line from the terminal. With no output stream, what is typed is not shown. */
export async function askSecret(question: string): Promise<string> {
  // First, since this is what turns the terminal's echo off.
  const lines = createInterface({ input: process.stdin, terminal: true }).on("SIGINT", () => process.exit(130));
  process.stderr.write(`${question}: `);
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  process.stderr.write("\n");
  return value;
}
