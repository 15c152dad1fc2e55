import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { CLI, PASSPHRASE, ROOT, until } from "./owner.js";
import { IN_A_TERMINAL } from "./terminal.js";

/** Each fenced block of a page, in order. A `console` block gives one example for each `$` line, with the output that is `shown` below it. */
export function examplesIn(page) {
  const blocks = readFileSync(join(ROOT, page), "utf8").matchAll(/^ *```(\w*)\n(.*?)^ *```$/gms);
  return [...blocks].flatMap(([, language, text]) => {
    if (language !== "console") return { language, text };
    const [, ...commands] = text.split(/^\$ /m);
    return commands.map((command) => {
      const [text, ...shown] = command.trimEnd().split("\n");
      return { language, text, shown: shown.join("\n") };
    });
  });
}

/** Text with each run of spaces and line breaks as one space, since a page wraps and aligns in its own way. */
export const flowed = (text) => text.replace(/\s+/g, " ").trim();

/** Matches the whole of a flowed screen against what a page shows, where `…` is any text. */
export function patternOf(shown) {
  const parts = flowed(shown).split(/ ?… ?/);
  return new RegExp(`^${parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join(".*")}$`);
}

const REPLIES = [
  [/\[y\/N\] $/, "y"],
  [/(passphrase|again)[^\n]*: $/i, PASSPHRASE],
];

/** A terminal in the owner's home, with Purser installed. It keeps what is exported, and confirms and gives the passphrase when asked. */
export function openTerminal(owner) {
  const [bin, modules, exported] = ["bin", "node_modules", "exported"].map((name) => join(owner.home, name));
  for (const folder of [bin, modules]) mkdirSync(folder);
  writeFileSync(join(bin, "purser"), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, { mode: 0o755 });
  symlinkSync(ROOT, join(modules, "purser"));
  writeFileSync(exported, "");
  const { PURSER_DATA_DIR: _, ...env } = { ...owner.env, PATH: [bin, owner.env.PATH].join(delimiter) };

  /** Resolves when the command has ended or, if it ends in `&`, has printed a line. */
  return async function type(line) {
    const command = line.replace(/ &$/, "");
    const script = `. ./exported; ${command}; code=$?; export -p > ~/exported; exit $code`;
    const child = spawn("python3", ["-c", IN_A_TERMINAL, "bash", "-c", script], { env, cwd: owner.home });
    owner.onClose(() => child.kill("SIGKILL"));
    let [screen, answered] = ["", 0];
    child.stdout.setEncoding("utf8").on("data", (chunk) => {
      screen += stripVTControlCharacters(chunk);
      const reply = REPLIES.find(([prompt]) => prompt.test(screen.slice(answered)));
      if (!reply) return;
      answered = screen.length;
      child.stdin.write(`${reply[1]}\r`);
    });
    const [code] = command === line ? await once(child, "close") : await until(() => screen.includes("\n") && [0]);
    return { code, screen };
  };
}
