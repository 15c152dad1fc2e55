import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { desktopEnv } from "../rig/desktop.js";
import { ROOT } from "../rig/owner.js";
import { closeTrayLater, run, usdc } from "./install.js";

const TYPED_USE = `
import { createClient, wrapFetchWithPayment, X402FetchError } from "purser";
import { startServer } from "purser/server";
export const response: Response = await wrapFetchWithPayment(fetch, { maxAmount: "1" })("https://example.com");
export const left: number | null = (await createClient().status()).day.remainingUsd;
export const charged = (error: X402FetchError): "no" | "yes" | "maybe" => error.charged;
export const url: string | null = (await startServer()).httpUrl;
// @ts-expect-error
wrapFetchWithPayment(fetch, { maxAmount: true });
`;

/** Everything that the npm package promises, in the project at `cwd`. */
export async function usePackage(cwd, { rig, newOwner, expect }) {
  const owner = await newOwner();
  const [url, env] = [`${rig.shop.url}/tides`, owner.env];
  const bin = (name) => join(cwd, "node_modules/.bin", name);
  expect(existsSync(join(cwd, "node_modules/electron"))).toBe(false);

  const agent = await owner.agent({ command: bin("purser-mcp"), args: [] });
  expect((await agent.fetch(url)).body).toContain("highTide");
  expect(await run(bin("purser"), ["fetch", url], { cwd, env })).toContain("highTide");
  cpSync(join(ROOT, "examples/script.mjs"), join(cwd, "script.mjs"));
  expect(await run(process.execPath, ["script.mjs", url], { cwd, env })).toContain("highTide");
  expect(await owner.paid()).toBe(usdc(0.03));
  await run(bin("purser"), ["verify"], { cwd, env });

  const runtime = { ELECTRON_OVERRIDE_DIST_PATH: join(ROOT, "node_modules/electron/dist") };
  expect(await run(bin("purser"), ["tray"], { cwd, env: { ...env, ...runtime, ...desktopEnv } })).toContain("is open");
  closeTrayLater(owner);

  writeFileSync(join(cwd, "use.ts"), TYPED_USE);
  const types = ["--typeRoots", join(ROOT, "node_modules/@types"), "--types", "node"];
  await run("tsc", ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", ...types, "use.ts"], { cwd });
}
