import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import keytar from "@github/keytar";
import { PASSPHRASE, ROOT } from "../rig/owner.js";
import { emptyFolder, packTarball, run, test, usdc } from "./install.js";

test("on Windows, npm's tarball installs, keeps a key in Credential Manager, and pays by each way in", async ({
  rig,
  newOwner,
  expect,
}) => {
  const [folder, owner, url] = [emptyFolder(), await newOwner({ key: null }), `${rig.shop.url}/tides`];
  const { tarball } = await packTarball();
  await run("npm", ["install", "--global", "--prefix", folder, "--no-audit", "--no-fund", tarball]);
  const env = { ...owner.env, PATH: `${folder};${owner.env.PATH}` };
  /** Through npm's purser.cmd, as a terminal runs it. */
  const purser = (...args) => run("purser", args, { env, cwd: folder });

  writeFileSync(join(folder, "passphrase"), `${PASSPHRASE}\r\n`);
  await purser("wallet", "create", "--passphrase-file", "passphrase");
  const { address } = JSON.parse(await purser("status", "--json")).wallet;
  const entries = (await keytar.findCredentials("Purser")).filter(({ account }) =>
    account.endsWith(address.toLowerCase()),
  );
  for (const { account } of entries) owner.onClose(() => keytar.deletePassword("Purser", account));
  expect(entries).toHaveLength(1);
  await rig.chain.mint(address, usdc(1));
  // The next core has only the keychain to get its key from.
  await purser("stop");

  await purser("connect", "claude-desktop");
  const settings = readFileSync(join(env.APPDATA, "Claude", "claude_desktop_config.json"), "utf8");
  const agent = await owner.agent(JSON.parse(settings).mcpServers.purser);
  expect((await agent.fetch(url)).body).toContain("highTide");

  expect(await purser("fetch", url)).toContain("highTide");
  await purser("fetch", url, "-o", "NUL");
  await purser("fetch", url, "-o", "marées.json");
  expect(readdirSync(folder).filter((name) => /^(nul|marées)/i.test(name))).toEqual(["marées.json"]);

  writeFileSync(join(folder, "plain.mjs"), "console.log(await (await fetch(process.argv[2])).text());");
  expect(await purser("run", "--", "node", "plain.mjs", url)).toContain("highTide");
  copyFileSync(join(ROOT, "examples/script.mjs"), join(folder, "script.mjs"));
  expect(await run(process.execPath, ["script.mjs", url], { cwd: folder, env })).toContain("highTide");

  expect(await rig.chain.balanceOf(address)).toBe(usdc(0.94));
  await purser("verify");
  await purser("backup", "ledger copy.db");
  expect(existsSync(join(folder, "ledger copy.db"))).toBe(true);
  await agent.close();
  await purser("stop");
});
