import { randomBytes } from "node:crypto";
import { basename } from "node:path";
import mime from "mime/lite";
import { UserError } from "../system/errors.ts";

/** A multipart body from curl's `-F`. FormData would rewrite the line ends in a field, and cannot give a field a type. */

export interface FormFlag {
  text: string;
  /** `--form-string`: no character of the value is special. */
  isLiteral: boolean;
}

interface Field {
  name: string;
  value: string;
  /** `@` sends the file that `value` names as a file, and `<` as a field's text. */
  from?: string;
  type?: string;
  filename?: string;
}

const WORD = String.raw`"(?:[^"\\]|\\.)*"|[^;]*`;
const VALUE = new RegExp(String.raw`^([@<]?)\s*(${WORD})\s*(?=;|$)`, "s");
/** A type runs on through parameters of its own, such as `charset`. */
const SETTING = new RegExp(
  String.raw`^;\s*(?:type=([^;\r\n]+(?:;(?!\s*(?:filename|headers|encoder)=)[^;\r\n]+)*)|filename=(${WORD}))`,
  "is",
);

function unquote(word: string): string {
  return /^".*"$/s.test(word) ? word.slice(1, -1).replace(/\\(["\\])/g, "$1") : word.trim();
}

function readField({ text, isLiteral }: FormFlag): Field {
  const [, name, content] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || content === undefined) throw new UserError("A form field is written name=value.");
  if (isLiteral) return { name, value: content };
  const [read = "", from, word = ""] = VALUE.exec(content) ?? [];
  if (from === "@" && /^[^"].*,/s.test(word))
    throw new UserError(`-F ${name}: give each file its own -F, or put a name with a comma in double quotes.`);
  const field: Field = { name, from, value: unquote(word) };
  for (let rest = content.slice(read.length); rest !== ""; ) {
    const [setting, type, filename] = SETTING.exec(rest) ?? [];
    // curl drops the rest with a warning. A request that is paid for should not go out with a part missing.
    if (!setting)
      throw new UserError(`-F ${name}: only type= and filename= may follow a ";". For plain text, use --form-string.`);
    Object.assign(field, type ? { type: type.trim() } : { filename: unquote(filename ?? "") });
    rest = rest.slice(setting.length);
  }
  return field;
}

function headOf({ name, value, from, ...given }: Field): string {
  const quote = (text: string): string => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const filename = given.filename ?? (from === "@" ? basename(value) : undefined);
  const unknown = from === "@" ? (mime.getType(value) ?? "application/octet-stream") : undefined;
  const type = given.type ?? mime.getType(filename ?? "") ?? unknown;
  const named = filename === undefined ? "" : `; filename=${quote(filename)}`;
  return `Content-Disposition: form-data; name=${quote(name)}${named}\r\n${type ? `Content-Type: ${type}\r\n` : ""}`;
}

export async function formBody(
  flags: FormFlag[],
  readFile: (path: string) => Promise<Buffer>,
): Promise<{ body: Buffer; boundary: string }> {
  const boundary = `purser-${randomBytes(16).toString("hex")}`;
  const pieces: Buffer[] = [];
  for (const field of flags.map(readField)) {
    const content = field.from ? await readFile(field.value) : Buffer.from(field.value);
    pieces.push(Buffer.from(`--${boundary}\r\n${headOf(field)}\r\n`), content, Buffer.from("\r\n"));
  }
  return { body: Buffer.concat([...pieces, Buffer.from(`--${boundary}--\r\n`)]), boundary };
}
