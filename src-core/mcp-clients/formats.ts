import { isDeepStrictEqual } from "node:util";
import { type ParseError, parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml, stringify as toToml } from "smol-toml";
import { asObject } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { editJsonText } from "../system/json-text.ts";

/** A client's file. Each changes the entry of that name, and leaves the rest of the text as it was. */
export interface Format {
  parse(text: string): JsonObject;
  write(text: string, section: string, name: string, entry: JsonObject | undefined): string;
}

export const json: Format = {
  parse(text) {
    const errors: ParseError[] = [];
    const document = asObject(parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {});
    if (document && errors.length === 0) return document;
    throw new UserError(`is not valid JSON near line ${text.slice(0, errors[0]?.offset ?? 0).split("\n").length}`);
  },
  write: (text, section, name, value) =>
    editJsonText(text.trim() === "" ? "{}\n" : text, [{ path: [section, name], value }]),
};

/** No TOML library keeps comments, so whole tables are swapped as lines, and the result is parsed to prove that nothing else moved. */
export const toml: Format = {
  parse(text) {
    try {
      return JSON.parse(JSON.stringify(parseToml(text))) as JsonObject;
    } catch (error) {
      throw new UserError(`is not valid TOML (${messageOf(error).split("\n")[0]})`);
    }
  },
  write(text, section, name, entry) {
    const ownTable = new RegExp(
      String.raw`^\s*\[\s*mcp_servers\s*\.\s*["']?${name.replace(/\W/g, "\\$&")}["']?\s*[.\]]`,
    );
    let inOwnTable = false;
    const kept = text.split(/(?<=\n)/).filter((line) => {
      if (/^\s*\[/.test(line)) inOwnTable = ownTable.test(line);
      return !inOwnTable || /^\s*#/.test(line);
    });
    const eol = text.includes("\r\n") ? "\r\n" : "\n";
    const table = entry
      ? toToml({ [section]: { [name]: entry } })
          .trim()
          .replaceAll("\n", eol)
      : "";
    const result = [kept.join("").trimEnd(), table].filter(Boolean).join(eol + eol) + eol;
    const withoutOwn = (document: JsonObject): JsonObject => ({
      ...document,
      [section]: { ...asObject(document[section]), [name]: null },
    });
    const holdsEntry = (document: JsonObject): boolean => isDeepStrictEqual(asObject(document[section])?.[name], entry);
    try {
      const after = toml.parse(result);
      if (holdsEntry(after) && isDeepStrictEqual(withoutOwn(after), withoutOwn(toml.parse(text)))) return result;
    } catch {
      // Reported below, like any other edit that did not come out right.
    }
    throw new UserError("writes its servers in a form that Purser cannot edit safely");
  },
};
