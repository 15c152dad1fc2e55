import { hostname } from "node:os";
import { type NotifySettings, topicOf } from "../policy/notify.ts";
import type { Notice } from "./compose.ts";
import { plainText } from "./plain-text.ts";

/** A notice as each kind of receiver wants it. Its words go only in JSON strings, never in a header or a URL. */

export type Destination = NotifySettings & { url: string };

export interface Message {
  method: "POST" | "DELETE";
  url: URL;
  json?: object;
}

/** 3 is ntfy's default. 4 and 5 pop over whatever the phone shows. */
const PRIORITY: Readonly<Record<Notice["kind"], number>> = { outflow: 5, approval: 4, reserve: 4, cap: 3, test: 3 };
const DISCORD_SUPPRESS_EMBEDS = 1 << 2;

export function messageFor({ id, kind, ...words }: Notice, to: Destination): Message {
  const [url, machine] = [new URL(to.url), to.machine ?? hostname()];
  const title = plainText(`Purser on ${machine}: ${words.title}`);
  const message = words.lines.map(plainText).join("\n");
  const text = `${title}\n${message}`;
  const post = (json: object): Message => ({ method: "POST", url, json });
  switch (to.format) {
    case "ntfy": {
      const topic = topicOf(url);
      // ntfy takes JSON at its root. At the topic's own URL it would show the JSON as the message.
      url.pathname = url.pathname.replace(/[^/]+\/?$/, "");
      return post({ topic, sequence_id: id, title, message, priority: PRIORITY[kind] });
    }
    case "webhook":
      return post({ id, kind, machine, title, message });
    case "slack":
      return post({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false });
    case "discord":
      return post({ content: text, allowed_mentions: { parse: [] }, flags: DISCORD_SUPPRESS_EMBEDS });
  }
}

/** Only ntfy can take a notice back. */
export function withdrawalOf(id: string, to: Destination): Message | undefined {
  if (to.format !== "ntfy") return undefined;
  const url = new URL(to.url);
  url.pathname = url.pathname.replace(/\/?$/, `/${id}`);
  return { method: "DELETE", url };
}
