import { hash } from "node:crypto";
import { type JSONPath, visit } from "jsonc-parser";
import { NETWORKS } from "../money/catalog.ts";
import { isPublicCatalog } from "../system/public-catalog.ts";
import { parseHttpUrl } from "./hosts.ts";

/**
 * Providers put an account's key in a URL's path, query or user name, and an ntfy topic is its own password, so of a
 * policy's URLs only the origin is shown. Of `notify.token` nothing is.
 */

const MASKED = /\[hidden-[0-9a-f]{6}\]/;
const TOKEN_KEY = "token";
/** A line that was commented out, a token of ntfy's own shape, or the mask of either. */
const TOKEN_IN_COMMENT = /(?<="token"\s{0,8}:\s{0,8}")[^"\s]+|\btk_\w{29}\b|(?<!\/)\[hidden-[0-9a-f]{6}\]/g;

function markOf(secret: string): string {
  return `[hidden-${hash("sha256", secret).slice(0, 6)}]`;
}

/**
 * Any other text is returned as it is. The mark tells two keys at one provider apart. It is not made from the
 * password, which a person may have chosen, and which could then be guessed from it.
 */
export function maskUrl(text: string): string {
  const url = parseHttpUrl(text);
  const isPublic = isPublicCatalog(text) || NETWORKS.some(({ rpcUrl }) => rpcUrl === text);
  if (!url || url.href === `${url.origin}/` || isMasked(text) || isPublic) return text;
  return `${url.origin}/${markOf(url.username + url.pathname + url.search)}`;
}

export function isMasked(text: string): boolean {
  return MASKED.test(text);
}

/** `key` is the name that the value stands under. */
export function maskValue(text: string, key: unknown): string {
  return key === TOKEN_KEY && !isMasked(text) ? markOf(text) : maskUrl(text);
}

/** Changes each URL, token and mask in the text of a policy, comments included, and nothing else. */
function rewriteSecrets(text: string, change: (secret: string, path: JSONPath) => string | null): string {
  const parts: string[] = [];
  let done = 0;
  const replace = (offset: number, length: number, replacement: string): void => {
    parts.push(text.slice(done, offset), replacement);
    done = offset + length;
  };
  visit(text, {
    onLiteralValue(value: unknown, offset, length, _line, _column, pathOf) {
      if (typeof value !== "string") return;
      const path = pathOf();
      const changed = path.at(-1) === TOKEN_KEY || parseHttpUrl(value) || isMasked(value) ? change(value, path) : value;
      if (changed !== value) replace(offset, length, JSON.stringify(changed));
    },
    onComment(offset, length) {
      const comment = text
        .slice(offset, offset + length)
        .replace(/https?:\/\/[^\s"*]+/gi, (url) => change(url, []) ?? "")
        .replace(TOKEN_IN_COMMENT, (token) => change(token, [TOKEN_KEY]) ?? "");
      replace(offset, length, comment);
    },
  });
  return parts.join("") + text.slice(done);
}

export function maskUrls(text: string): string {
  return rewriteSecrets(text, (secret, path) => maskValue(secret, path.at(-1)));
}

/** Puts back each masked URL or token that stands for exactly one of those in the policy `source`. */
export function unmaskUrls(text: string, source: string): string {
  if (!isMasked(text)) return text;
  const masks = new Map<string, string>();
  rewriteSecrets(source, (secret, path) => {
    if (!isMasked(secret)) masks.set(secret, maskValue(secret, path.at(-1)));
    return secret;
  });
  const byMask = Map.groupBy(masks.keys(), (secret) => masks.get(secret));
  return rewriteSecrets(text, (secret) => {
    const [only, another] = byMask.get(secret) ?? [];
    return only !== undefined && another === undefined ? only : secret;
  });
}

/** For masks whose secrets are lost. An endpoint may work without its key, and a place for notices cannot. */
export function dropMasks(text: string): string {
  return rewriteSecrets(text, (secret, [group]) => {
    if (!isMasked(secret)) return secret;
    return group === "notify" ? null : (URL.parse(secret)?.origin ?? secret);
  });
}

/** The first masked URL that a policy would use. One in a comment does no harm. */
export function findMasked(text: string): string | undefined {
  let found: string | undefined;
  if (isMasked(text))
    visit(text, {
      onLiteralValue(value: unknown) {
        if (typeof value === "string" && isMasked(value)) found ??= value;
      },
    });
  return found;
}
