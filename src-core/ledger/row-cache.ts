import { CACHED_ROWS } from "../system/limits.ts";

/** The rows that were last read or written, by key. The oldest makes way for a new one. */
export class RowCache<T> {
  readonly #rows = new Map<string, T>();

  get(key: string, read: () => T): T {
    if (!this.#rows.has(key)) this.set(key, read());
    return this.#rows.get(key) as T;
  }

  set(key: string, row: T): void {
    this.#rows.set(key, row);
    if (this.#rows.size > CACHED_ROWS) this.#rows.delete(this.#rows.keys().next().value as string);
  }

  clear(): void {
    this.#rows.clear();
  }
}
