import { LRUCache } from "lru-cache";
import { CACHED_ROWS } from "../system/limits.ts";

/** The rows that were last read or written, by key. */
export class RowCache<T> {
  /** Each row is wrapped, since the library takes `undefined` for a miss, and that there is no such row is worth keeping too. */
  readonly #rows = new LRUCache<string, { row: T }>({ max: CACHED_ROWS });

  get(key: string, read: () => T): T {
    const cached = this.#rows.get(key);
    if (cached) return cached.row;
    const row = read();
    this.set(key, row);
    return row;
  }

  set(key: string, row: T): void {
    this.#rows.set(key, { row });
  }

  clear(): void {
    this.#rows.clear();
  }
}
