import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { messageOf } from "../system/errors.ts";

/** Runs in a process of its own, because a keychain that hangs takes its whole process with it. */

const SERVICE = "Purser";

export type KeychainRequest =
  { op: "list" } | { op: "get"; account: string } | { op: "add"; account: string; key: string };
export type KeychainReply = { accounts?: string[]; key?: string | null; error?: string; unloadable?: string };

/** keytar does not say why it could not load its native part, so that is loaded again to find out. */
function whyUnloadable(error: unknown): string {
  try {
    createRequire(import.meta.url)(`./prebuilds/${process.platform}-${process.arch}/keytar.node`);
    return messageOf(error);
  } catch (cause) {
    return messageOf(cause);
  }
}

async function serve(request: KeychainRequest): Promise<KeychainReply> {
  const keytar = await import("@github/keytar").then((loaded) => loaded.default, whyUnloadable);
  if (typeof keytar === "string") return { unloadable: keytar };
  if (request.op === "list") return { accounts: (await keytar.findCredentials(SERVICE)).map(({ account }) => account) };
  if (request.op === "add") await keytar.setPassword(SERVICE, request.account, request.key);
  return { key: await keytar.getPassword(SERVICE, request.account) };
}

const reply = await serve((await json(process.stdin)) as KeychainRequest).catch((error: unknown) => ({
  error: messageOf(error),
}));
process.stdout.write(JSON.stringify(reply));
