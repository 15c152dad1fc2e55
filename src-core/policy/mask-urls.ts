import { hash } from "node:crypto";
import { visit } from "jsonc-parser";
import { NETWORKS } from "../money/catalog.ts";

/** Providers put an account's key in a URL's path, query or user name, so of a policy's URLs only the origin is shown. */

const MASKED = /\/\[hidden-[0-9a-f]{6}\]/;

function parseHttpUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/**
 * Any other text is returned as it is. The mark tells two keys at one provider apart. It is not made from the
 * password, which a person may have chosen, and which could then be guessed from it.
 */
export function maskUrl(text: string): string {
  const url = parseHttpUrl(text);
  if (!url || url.href === `${url.origin}/` || isMasked(text) || NETWORKS.some(({ rpcUrl }) => rpcUrl === text))
    return text;
  return `${url.origin}/[hidden-${hash("sha256", url.username + url.pathname + url.search).slice(0, 6)}]`;
}

export function isMasked(text: string): boolean {
  return MASKED.test(text);
}

/** Changes each URL in the text of a policy, comments included, and nothing else. */
export function rewriteUrls(text: string, change: (url: string) => string): string {
  const parts: string[] = [];
  let done = 0;
  const replace = (offset: number, length: number, replacement: string): void => {
    parts.push(text.slice(done, offset), replacement);
    done = offset + length;
  };
  visit(text, {
    onLiteralValue(value: unknown, offset, length) {
      const changed = typeof value === "string" && parseHttpUrl(value) ? change(value) : value;
      if (changed !== value) replace(offset, length, JSON.stringify(changed));
    },
    onComment: (offset, length) =>
      replace(offset, length, text.slice(offset, offset + length).replace(/https?:\/\/[^\s"*]+/gi, change)),
  });
  return parts.join("") + text.slice(done);
}

export function maskUrls(text: string): string {
  return rewriteUrls(text, maskUrl);
}

/** Puts back each masked URL that stands for exactly one of those in the policy `source`. */
export function unmaskUrls(text: string, source: string): string {
  if (!isMasked(text)) return text;
  const known = new Set<string>();
  rewriteUrls(source, (url) => {
    if (!isMasked(url)) known.add(url);
    return url;
  });
  const byMask = Map.groupBy(known, maskUrl);
  return rewriteUrls(text, (url) => {
    const [only, another] = byMask.get(url) ?? [];
    return only !== undefined && another === undefined ? only : url;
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
