import * as z from "zod";
import { MAX_MACHINE_LABEL_LENGTH, NOTICE_TOKEN_LENGTH } from "../system/limits.ts";
import { group, httpUrl, oneOf } from "./fields.ts";
import { isMasked } from "./mask-urls.ts";

const { min, max } = NOTICE_TOKEN_LENGTH;
const TOKEN = new RegExp(`^[\\w.~+/=-]{${min},${max}}$`);
const TOKEN_MESSAGE = `must be an access token of ${min} to ${max} characters, with no spaces and no "Bearer" before it`;
const MACHINE_MESSAGE = `must be a name of 1 to ${MAX_MACHINE_LABEL_LENGTH} characters`;

/** These refuse every format but their own, so the mistake is named before a notice is lost to it. */
const FORMAT_AT: Readonly<Record<string, string>> = { "hooks.slack.com": "slack", "discord.com": "discord" };

/** The last part of an ntfy URL, if it can be the name of a topic. */
export function topicOf(url: URL): string | undefined {
  return /\/([\w-]{1,64})\/?$/.exec(url.pathname)?.[1];
}

/** A restored backup's accepted policy has masks in place of its secrets, and still has to open. */
export const notifySchema = group({
  url: httpUrl.nullable().prefault(null).describe("An ntfy topic or a webhook. With null, nothing is sent."),
  format: oneOf(["ntfy", "webhook", "slack", "discord"]).prefault("ntfy").describe("What listens at the URL."),
  token: z
    .string(TOKEN_MESSAGE)
    .trim()
    .refine((token) => TOKEN.test(token) || isMasked(token), TOKEN_MESSAGE)
    .nullable()
    .prefault(null)
    .describe("An access token, which is sent as a bearer token."),
  machine: z
    .string(MACHINE_MESSAGE)
    .trim()
    .min(1, MACHINE_MESSAGE)
    .max(MAX_MACHINE_LABEL_LENGTH, MACHINE_MESSAGE)
    .nullable()
    .prefault(null)
    .describe("What a notice calls this machine. With null, its host name."),
}).superRefine(({ url, format }, context) => {
  const parsed = url === null || isMasked(url) ? null : URL.parse(url);
  if (!parsed) return;
  const needed = Object.hasOwn(FORMAT_AT, parsed.hostname) ? FORMAT_AT[parsed.hostname] : format;
  if (format !== needed)
    context.addIssue({ code: "custom", path: ["format"], message: `must be "${needed}" for ${parsed.hostname}` });
  else if (format === "ntfy" && !topicOf(parsed))
    context.addIssue({
      code: "custom",
      path: ["url"],
      message: 'must end in an ntfy topic of up to 64 letters, digits, - and _. For a webhook, set "format"',
    });
});

export type NotifySettings = z.output<typeof notifySchema>;
