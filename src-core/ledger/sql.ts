import type { Database, Statement } from "better-sqlite3";

/** Runs SQL, preparing each statement once. Against a partial index SQLite plans afresh for each value of `?`, and not for `+?`. */
export class Sql {
  readonly db: Database;
  readonly #statements = new Map<string, Statement>();

  constructor(db: Database) {
    this.db = db;
  }

  #prepared(text: string): Statement {
    let statement = this.#statements.get(text);
    if (!statement) {
      statement = this.db.prepare(text);
      this.#statements.set(text, statement);
    }
    return statement;
  }

  run(text: string, ...parameters: unknown[]): void {
    this.#prepared(text).run(...parameters);
  }

  /** The first column of the first row. */
  value<T>(text: string, ...parameters: unknown[]): T | undefined {
    return this.#prepared(text)
      .pluck()
      .get(...parameters) as T | undefined;
  }

  /** The first column of every row. */
  column<T>(text: string, ...parameters: unknown[]): T[] {
    return this.#prepared(text)
      .pluck()
      .all(...parameters) as T[];
  }

  rows<T>(text: string, ...parameters: unknown[]): T[] {
    return this.#prepared(text)
      .pluck(false)
      .all(...parameters) as T[];
  }
}
