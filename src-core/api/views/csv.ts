import { stringify } from "csv-stringify/sync";

/** A spreadsheet may skip leading blanks before it looks for a formula, and may split a line at a semicolon. */
function asText(value: string): string {
  const text = value.trimStart();
  return text.includes(";") ? text.replace(/(;\s*"?)(?=[=+@-])/g, "$1'") : text;
}

/** A number of Purser's own, with all its digits. As text, one below zero would be escaped like a formula. */
export function csvNumber(digits: string): { digits: string } {
  return { digits };
}

/** Text stays text in a spreadsheet, whoever wrote it. */
export function toCsv(columns: string[], rows: unknown[][], header: boolean): string {
  // Excel reads UTF-8 only after a byte order mark.
  return stringify(rows, {
    columns,
    header,
    bom: header,
    escape_formulas: true,
    cast: { string: asText, object: ({ digits }) => ({ value: digits, escape_formulas: false }) as never },
    record_delimiter: "windows",
    quoted_match: /;/,
  });
}
