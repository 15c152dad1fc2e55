import { hash } from "node:crypto";
import { constants, createReadStream, lstatSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import mime from "mime/lite";
import type { Clock } from "../system/clock.ts";
import { DRAFT_SUFFIX } from "../system/draft.ts";
import { replaceFileFrom } from "../system/files.ts";
import { FREE_DOWNLOADS, MEMORY_WAIT_MS, UNPAID_ON_DISK } from "../system/limits.ts";
import { downloadsMode } from "../system/platform.ts";
import { removeFile } from "../system/remove.ts";
import { Semaphore } from "../system/semaphore.ts";
import type { Body } from "./body.ts";

/** A merchant chooses the type, so only types that a double click cannot run get their extension. */
export const PASSIVE_EXTENSIONS = /^(json|txt|csv|md|xml|pdf|png|jpe?g|gif|webp|mp3|mpga|wav|mp4|webm|zip|gz)$/;

const FREE = "free-";

/** What a download's file is named for. */
export interface DownloadName {
  receiptId: string;
  /** Of the client that it is for. Other clients may know the receipt's id, so that alone must not lead to the file. */
  secret: string;
  contentType: string | undefined;
}

export interface Download extends DownloadName {
  agent: string;
  /** The call was charged for it. Any other call can be repeated for nothing, so its copy does not last. */
  isPaid: boolean;
  body: Body;
}

function isFileOfSize(path: string, size: number): boolean {
  try {
    const stat = lstatSync(path);
    return stat.isFile() && stat.size === size;
  } catch {
    return false;
  }
}

/** Purser makes no folder among the downloads. One that is there is somebody's work, such as an archive that they unpacked. */
export function downloadsIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? [] : entry.name));
}

/** A download is the caller's own copy. Deleting one, or the whole folder, loses nothing that Purser keeps. */
export class Downloads {
  readonly #folder: string;
  readonly #isShared: boolean;
  readonly #clock: Clock;
  readonly #limits: typeof FREE_DOWNLOADS;
  readonly #copying: Semaphore;
  /** The free ones by agent, oldest first. Those from before this core started are under "". */
  readonly #free = new Map<string, { bytes: number; files: { path: string; bytes: number; at: number }[] }>();

  constructor(folder: string, isShared: boolean, clock: Clock, limits = FREE_DOWNLOADS) {
    this.#folder = folder;
    this.#isShared = isShared;
    this.#clock = clock;
    this.#limits = limits;
    this.#copying = new Semaphore(UNPAID_ON_DISK, clock);
    // Names begin with the receipt's id, which sorts by time.
    for (const name of downloadsIn(folder).sort()) {
      const path = join(folder, name);
      const stat = name.startsWith(FREE) && statSync(path, { throwIfNoEntry: false });
      if (name.endsWith(DRAFT_SUFFIX)) removeFile(path);
      else if (stat) this.#note("", path, stat.size, stat.mtimeMs);
    }
    this.sweep();
  }

  /** Copies a body to where agents can read it, and resolves with its path: undefined if the disk will not take it. */
  async save({ agent, isPaid, body, ...name }: Download): Promise<string | undefined> {
    const path = this.#pathOf(name, isPaid);
    if (isPaid) return this.#write(path, body);
    const lease = await this.#copying.take(agent, body.size, { patienceMs: MEMORY_WAIT_MS });
    const saved = lease && (await this.#write(path, body));
    lease?.release();
    if (!saved) return undefined;
    this.sweep(body.size);
    this.#note(agent, path, body.size, this.#clock.now());
    return path;
  }

  /** A client's copy, if it is still there and has its size. The client could put a link in its place, so none is followed. */
  find(name: DownloadName, size: number): Body | undefined {
    const path = [false, true].map((isPaid) => this.#pathOf(name, isPaid)).find((one) => isFileOfSize(one, size));
    // Node takes flags as a number too, which its types do not say.
    const flags = (constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK) as unknown as string;
    return path === undefined ? undefined : { size, read: (start = 0) => createReadStream(path, { start, flags }) };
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

  #pathOf({ receiptId, secret, contentType }: DownloadName, isPaid: boolean): string {
    const name = `${isPaid ? "" : FREE}${receiptId}-${hash("sha256", `${receiptId} ${secret}`).slice(0, 24)}`;
    const extension = mime.getExtension(contentType ?? "") ?? "";
    return join(this.#folder, PASSIVE_EXTENSIONS.test(extension) ? `${name}.${extension}` : name);
  }

  async #write(path: string, body: Body): Promise<string | undefined> {
    try {
      mkdirSync(this.#folder, { recursive: true, mode: downloadsMode(this.#isShared) });
      // The folder keeps out all but the group. The file may not have that group, if the folder's mode was ever changed.
      await replaceFileFrom(path, body.read(), { flag: "wx", mode: this.#isShared ? 0o644 : 0o600 });
      return path;
    } catch {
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
