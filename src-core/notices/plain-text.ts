import { neutralise } from "../system/inert.ts";
import { NOTICE_LINE_LENGTH } from "../system/limits.ts";

/** What starts markup, a mention, an emoji's name or a link in some reader. A colon in a sentence or a time does not. */
const ACTIVE = /[<>&@*_~`[\]{}#|\\/]|:(?! |\d\d\b)/g;
/** The wide twin of an ASCII character looks like it, and means nothing to any reader. */
const TO_WIDE = 0xfee0;
/** Phones and chat apps make a link of anything like a host's name, with any of these dots. */
const INNER_DOT = /[.。．｡](?=[\p{L}\p{N}])/gu;
const FIGURE = /^\(?\$?[\d,]+\.\d+[.,;?)]*$/;

/** One line that no reader of notices acts on. It is for the whole line, so that a part added later is safe too. */
export function plainText(text: string): string {
  const line = neutralise(text)
    .replace(ACTIVE, (character) => String.fromCharCode(character.charCodeAt(0) + TO_WIDE))
    .replace(/\S+/g, (word) => (FIGURE.test(word) ? word : word.replace(INNER_DOT, "[.]")));
  return line.length > NOTICE_LINE_LENGTH ? `${line.slice(0, NOTICE_LINE_LENGTH - 1).toWellFormed()}…` : line;
}
