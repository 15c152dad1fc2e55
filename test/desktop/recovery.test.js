import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { startKeyring } from "../rig/keyring.js";
import { PASSPHRASE } from "../rig/owner.js";
import { accessibilityFaults, button, launchTray, test, until, usdc } from "./fixtures.js";

/** A machine with a keychain of its own, and no wallet. */
async function newMachine(newOwner) {
  const owner = await newOwner({ key: null });
  const keyring = await startKeyring(owner);
  Object.assign(owner.env, keyring.env);
  return { ...owner, keyring, status: async () => (await owner.cli(["status", "--json"])).json() };
}

test("a replaced wallet asks for a new recovery file, and the first run brings that back", async ({
  rig,
  newOwner,
  expect,
}) => {
  const [old, fresh] = [await newMachine(newOwner), await newMachine(newOwner)];
  const [passphrase, file] = [join(old.home, "passphrase"), join(old.home, "recovery.age")];
  writeFileSync(passphrase, PASSPHRASE);
  await old.cli(["wallet", "import", "--passphrase-file", passphrase], { input: generatePrivateKey() });
  await old.unlocked(["wallet", "replace", "--yes"]);
  const { address } = (await old.status()).wallet;
  await rig.chain.mint(address, usdc(5));

  let tray = await launchTray(old, { env: old.keyring.env });
  let page = await tray.dashboard("Overview");
  await page.getByText("Your backup is stale").waitFor();
  await tray.dashboard("Wallet");
  await tray.saveAs(file);
  await page.getByText("Your backup is stale").waitFor();
  await button(page, "Save another…").click();
  await page.getByLabel("Your passphrase").fill(PASSPHRASE);
  await button(page, "Save the recovery file…").click();
  await page.getByText(`Saved to ${file}`).waitFor();
  await page.getByText("Your backup is stale").waitFor({ state: "detached" });
  await tray.app.close();
  await old.cli(["fetch", `${rig.shop.url}/item?usd=0.03`]);
  await until(async () => (await rig.chain.balanceOf(address)) === usdc(4.97));
  await old.cli(["stop"]);

  rmSync(fresh.file("config.json"));
  tray = await launchTray(fresh, { background: false, env: fresh.keyring.env });
  page = await tray.window("setup");
  await tray.openFile(file);
  await button(page, "Restore from a file…").click();
  await page.getByLabel("Your passphrase").fill(PASSPHRASE);
  await button(page, "Restore").click();
  await page.getByText("0.03 USDC").waitFor();
  expect([await accessibilityFaults(tray, page), await fresh.keyring.entries()]).toEqual([[], 2]);
  await button(page, "It was all mine").click();
  await button(page, "Resume paying").click();
  await until(async () => !(await fresh.status()).paused);
  expect(await fresh.status()).toMatchObject({ wallet: { address, source: "keychain" }, day: { spentUsd: 0.03 } });
});

test("adding a network with real money under Policy saves the recovery file, and not the unsaved limits", async ({
  newOwner,
  newInternet,
  expect,
}) => {
  // Saving the file reads Base, whose endpoint is public.
  const owner = await newOwner({ env: (await newInternet()).env });
  const agent = await owner.agent();
  const tray = await launchTray(owner);
  const page = await tray.dashboard("Policy");
  const file = join(owner.home, "recovery.age");
  await tray.saveAs(file);
  await page.getByLabel("Most in a day").fill("3");
  await button(page, "Advanced").click();
  await page.getByLabel("Add a network").selectOption("eip155:8453");
  for (const label of ["New passphrase", "Type it again"]) await page.getByLabel(label).fill(PASSPHRASE);
  await button(page, "Save the recovery file…").click();
  await button(page, "Turn on real money").click({ trial: true });
  expect(existsSync(file)).toBe(true);
  expect((await agent.status()).day.capUsd).toBe(2);
});

test("a plain backup and a bare key restore to a new keychain in either order", async ({ newOwner, expect }) => {
  const [old, key] = [await newMachine(newOwner), generatePrivateKey()];
  const [backup, keyFile] = [join(old.home, "backup.db"), join(old.home, "backup.key")];
  writeFileSync(keyFile, `${key}\n`);
  await old.cli(["restore", keyFile]);
  await old.cli(["backup", backup]);
  for (const order of [
    [keyFile, backup],
    [backup, keyFile],
  ]) {
    const fresh = await newMachine(newOwner);
    const told = [];
    for (const file of order) told.push((await fresh.cli(["restore", file])).stdout);
    expect(told[0].includes("was not found here")).toBe(order[0] === backup);
    await fresh.cli(["stop"]);
    expect((await fresh.cli(["wallet", "show", "--json"])).json()).toMatchObject({
      address: privateKeyToAddress(key),
      source: "keychain",
      problem: null,
    });
  }
});
