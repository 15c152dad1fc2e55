import { connect, type Socket } from "node:net";
import { codeOf, UserError } from "../system/errors.ts";
import { withSocketAddress } from "../system/platform.ts";

/** Undefined when nothing listens there. */
export async function dial(path: string, platform = process.platform): Promise<Socket | undefined> {
  try {
    if (platform === "win32") return await (await import("./pipe.ts")).dialPipe(path);
    return await withSocketAddress(
      path,
      (address) =>
        new Promise<Socket>((resolve, reject) => {
          const socket = connect(address, () => resolve(socket)).once("error", reject);
        }),
    );
  } catch (error) {
    if (["ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN", "ENOTDIR"].includes(codeOf(error) ?? "")) return undefined;
    throw new UserError(`Purser's socket ${path} cannot be opened (${codeOf(error)}).`);
  }
}
