import { isUtf8 } from "node:buffer";
import { parseLine } from "../ipc/lines.ts";
import { UserError } from "../system/errors.ts";
import { encodingOf } from "../system/read-text.ts";

const AS_IT_IS = "To send it as it is, give its type with -H 'Content-Type: …'. Nothing was sent.";

/** A body that was given no type. Windows PowerShell saves UTF-8 with a byte order mark, which many JSON parsers refuse. */
export function withType(body: Buffer): { body: Buffer; type: string } {
  const type = typeOfBody(body);
  const isMarkedJson = type === "application/json" && body.toString("hex", 0, 3) === "efbbbf";
  return { body: isMarkedJson ? body.subarray(3) : body, type };
}

/** The type of a body that was given none. JSON that a shell has damaged would buy a useless answer, so it throws. */
export function typeOfBody(body: Buffer): string {
  const encoding = encodingOf(body);
  const text = new TextDecoder(encoding).decode(body);
  const isJson = parseLine(text) !== undefined;
  // cmd.exe passes single quotes on. A binary file may begin with a bracket by chance.
  const isText = encoding !== "utf-8" || isUtf8(body);
  if (!/^\s*'?[[{]/.test(text) || !(isText || isJson)) return "application/x-www-form-urlencoded";
  if (!isUtf8(body))
    throw new UserError(
      `The body starts like JSON, and is not UTF-8. In PowerShell, save it with \`Set-Content -Encoding utf8\`. ${AS_IT_IS}`,
    );
  if (isJson) return "application/json";
  throw new UserError(
    `The body starts like JSON, and is not valid JSON. Windows PowerShell and cmd.exe remove the double quotes in an argument, so there put the body in a file, and give -d "@FILE". ${AS_IT_IS}`,
  );
}
