import type { Command } from "commander";
import { UserError } from "../system/errors.ts";
import { ABOUT_CATALOGS, isPublicCatalog, PUBLIC_CATALOGS } from "../system/public-catalog.ts";
import { acceptOnly, OTHER_EDIT } from "./accept-only.ts";
import { agree, type OwnerOptions, withOwnerOptions } from "./agree.ts";
import { withOwner } from "./core-link.ts";
import { say } from "./output.ts";

const NAMES = PUBLIC_CATALOGS.map(({ name }) => name).join(" and ");

/** The owner's other catalogs stay as they are. */
function turn(to: "on" | "off", options: OwnerOptions): Promise<void> {
  return withOwner(async (call) => {
    const { accepted, problem, changes } = (await call("state")).policy;
    if (problem || !accepted) throw new UserError(problem ?? OTHER_EDIT);
    const was = accepted.catalogs;
    const missing = PUBLIC_CATALOGS.map(({ url }) => url).filter((url) => !was.includes(url));
    const value = to === "on" ? [...was, ...missing] : was.filter((url) => !isPublicCatalog(url));
    if (value.length === was.length) return say(`${NAMES} are already ${to}.`);
    if (changes.length > 0) throw new UserError(OTHER_EDIT);
    const passphrase = await agree(call, options, to === "on" ? [ABOUT_CATALOGS] : [], `Turn ${to} ${NAMES}?`);
    if (passphrase === undefined) return;
    await acceptOnly(call, passphrase, {
      edit: { path: ["catalogs"], was, value },
      undo: { path: ["catalogs"], was: value, value: was },
      isMade: ({ catalogs }) => catalogs.join(" ") === value.join(" "),
    });
    say(`${NAMES} are ${to}.${to === "on" ? " Try `purser find weather`." : ""}`);
  });
}

export function addCatalogs(program: Command): void {
  const catalogs = program.command("catalogs").description("turn the public catalogs of paid services on or off");
  withOwnerOptions(catalogs.command("on"), `let agents search ${NAMES}`).action((options) => turn("on", options));
  withOwnerOptions(catalogs.command("off"), "stop downloading them").action((options) => turn("off", options));
}
