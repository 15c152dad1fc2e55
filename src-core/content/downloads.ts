import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import mime from "mime/lite";
import { Budget } from "../system/budget.ts";
import type { Clock } from "../system/clock.ts";
import { FREE_DOWNLOADS, MEMORY_WAIT_MS, UNPAID_ON_DISK } from "../system/limits.ts";
import { downloadsMode } from "../system/platform.ts";
import type { Body } from "./body.ts";

/** A merchant chooses the type, so only types that a double click cannot run get their extension. */
const PASSIVE_EXTENSIONS = /^(json|txt|csv|md|xml|pdf|png|jpe?g|gif|webp|mp3|mpga|wav|mp4|webm|zip|gz)$/;

const FREE = "free-";

export interface Download {
  receiptId: string;
  agent: string;
  /** The call was charged for it. Any other call can be repeated for nothing, so its copy does not last. */
  isPaid: boolean;
  contentType: string | undefined;
  body: Body;
}

/** A download is the caller's own copy. Deleting one, or the whole folder, loses nothing that Purser keeps. */
export class Downloads {
  readonly #folder: string;
  readonly #isShared: boolean;
  readonly #clock: Clock;
  readonly #limits: typeof FREE_DOWNLOADS;
  readonly #copying: Budget;
  /** The free ones by agent, oldest first. Those from before this core started are under "". */
  readonly #free = new Map<string, { bytes: number; files: { path: string; bytes: number; at: number }[] }>();

  constructor(folder: string, isShared: boolean, clock: Clock, limits = FREE_DOWNLOADS) {
    this.#folder = folder;
    this.#isShared = isShared;
    this.#clock = clock;
    this.#limits = limits;
    this.#copying = new Budget(UNPAID_ON_DISK, clock);
    // Names begin with the receipt's id, which sorts by time.
    for (const name of readdirSync(folder).sort()) {
      const path = join(folder, name);
      const stat = name.startsWith(FREE) && statSync(path, { throwIfNoEntry: false });
      if (name.endsWith(".part")) rmSync(path, { force: true });
      else if (stat) this.#note("", path, stat.size, stat.mtimeMs);
    }
    this.sweep();
  }

  /** Copies a body to where agents can read it, and resolves with its path: undefined if the disk will not take it. */
  async save({ receiptId, agent, isPaid, contentType, body }: Download): Promise<string | undefined> {
    // Other clients may know the receipt's id, so that alone must not lead to the file.
    const name = `${isPaid ? "" : FREE}${receiptId}-${randomBytes(12).toString("hex")}`;
    const extension = mime.getExtension(contentType ?? "") ?? "";
    const path = join(this.#folder, PASSIVE_EXTENSIONS.test(extension) ? `${name}.${extension}` : name);
    if (isPaid) return this.#write(path, body);
    const lease = await this.#copying.take(agent, body.size, { patienceMs: MEMORY_WAIT_MS });
    const saved = lease && (await this.#write(path, body));
    lease?.release();
    if (!saved) return undefined;
    this.sweep(body.size);
    this.#note(agent, path, body.size, this.#clock.now());
    return path;
  }

  /** Removes the free downloads that are too old. If the rest are too much, the agent with the most loses its oldest. */
  sweep(roomFor = 0): void {
    const expiredAt = this.#clock.now() - this.#limits.keepMs;
    for (const [agent, { files }] of this.#free)
      while ((files[0]?.at ?? Infinity) <= expiredAt) this.#removeOldest(agent);
    for (;;) {
      const agents = [...this.#free];
      if (agents.reduce((all, [, { bytes }]) => all + bytes, roomFor) <= this.#limits.maxBytes || agents.length === 0)
        return;
      this.#removeOldest(agents.reduce((most, one) => (one[1].bytes > most[1].bytes ? one : most))[0]);
    }
  }

  async #write(path: string, body: Body): Promise<string | undefined> {
    const partial = `${path}.part`;
    try {
      mkdirSync(this.#folder, { recursive: true, mode: downloadsMode(this.#isShared) });
      // The folder keeps out all but the group. The file may not have that group, if the folder's mode was ever changed.
      await writeFile(partial, body.read(), { flag: "wx", mode: this.#isShared ? 0o644 : 0o600 });
      await rename(partial, path);
      return path;
    } catch {
      await rm(partial, { force: true }).catch(() => {});
      return undefined;
    }
  }

  #note(agent: string, path: string, size: number, at: number): void {
    const own = this.#free.get(agent) ?? { bytes: 0, files: [] };
    const bytes = Math.max(size, this.#limits.leastBytes);
    own.files.push({ path, bytes, at });
    own.bytes += bytes;
    this.#free.set(agent, own);
  }

  #removeOldest(agent: string): void {
    const own = this.#free.get(agent);
    const oldest = own?.files.shift();
    if (!own || !oldest) return;
    own.bytes -= oldest.bytes;
    if (own.files.length === 0) this.#free.delete(agent);
    // One that cannot be removed now is found again at the next start.
    rm(oldest.path, { force: true }).catch(() => {});
  }
}
