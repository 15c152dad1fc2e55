import type { Sql } from "./sql.ts";

export type SettingKey =
  | "ledgerId"
  | "acceptedPolicy"
  | "paused"
  | "lastDay"
  | "trayHasConnected"
  | "keychainWallet"
  | "keyBackedUp"
  | `payfetch ${string}`
  | "fleetMember"
  | "fleetPolicy"
  | "fleetReportedSeq"
  | "outflowsSeenUntil"
  | `cleared ${string}`
  | `imported-deny ${string}`
  | `cursor ${string}`;

/** Small facts that must survive a restart. */
export class Settings {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get(key: SettingKey): string | undefined {
    return this.#sql.value("SELECT value FROM settings WHERE key = ?", key);
  }

  set(key: SettingKey, value: string): void {
    this.#sql.run(
      "INSERT INTO settings VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value WHERE value <> excluded.value",
      key,
      value,
    );
  }

  remove(key: SettingKey): void {
    this.#sql.run("DELETE FROM settings WHERE key = ?", key);
  }
}
