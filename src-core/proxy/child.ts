import { once } from "node:events";
import spawn from "cross-spawn";
import { isInForeground } from "../system/foreground.ts";
import { type Environment, IS_WINDOWS } from "../system/platform.ts";

export type Ending = { code: number; signal: null } | { code: null; signal: NodeJS.Signals };

const SIGNALS: NodeJS.Signals[] = IS_WINDOWS
  ? ["SIGINT", "SIGHUP", "SIGBREAK"]
  : ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"];
/** A terminal sends these to the command as well, and many programs take a second one as "quit without tidying up". */
const FROM_THE_KEYBOARD = ["SIGINT", "SIGQUIT", "SIGBREAK"];

/** Runs a command on this process's own input and output, passing signals on. It rejects if the command cannot be started. */
export async function runChild([command = "", ...args]: string[], env: Environment): Promise<Ending> {
  const pass = (signal: NodeJS.Signals): void =>
    void ((FROM_THE_KEYBOARD.includes(signal) && isInForeground()) || child.kill(signal));
  for (const signal of SIGNALS) process.on(signal, pass);
  const child = spawn(command, args, { env, stdio: "inherit" });
  try {
    const [code, signal] = await once(child, "exit");
    return { code, signal };
  } finally {
    for (const signal of SIGNALS) process.off(signal, pass);
  }
}
