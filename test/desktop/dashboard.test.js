import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { seedHistory } from "../rig/history.js";
import { serveForIncidents } from "../rig/incidents.js";
import { accessibilityFaults, button, launchTray, reaches, test, until } from "./fixtures.js";

const rows = (page) => page.locator("tbody tr");
const field = (page, label) => page.getByLabel(label, { exact: true });

test("the receipt browser is live, and searches, filters, pages and exports", async ({
  rig,
  newOwner,
  newMerchant,
  expect,
}) => {
  const owner = await newOwner();
  await seedHistory(owner.dataDir, 120);
  const agent = await owner.agent();
  const tray = await launchTray(owner);
  const page = await tray.dashboard("Receipts");
  const has = (count) => until(async () => (await rows(page).count()) === count);
  await has(50);
  await button(page, "Older").click();
  await page.getByText("Page 2").waitFor();
  await button(page, "Older").click();
  await has(20);
  const { totals, total } = await agent.call("list_receipts", { totalsBy: "host" });
  await button(page, "By host").click();
  await page.getByRole("rowheader").first().getByText(totals[0].key).waitFor();
  expect(await page.getByRole("region", { name: "Total" }).innerText()).toContain(`$${total.test.spentUsd}`);

  await button(page, "List").click();
  await button(page, "More filters").click();
  await field(page, "Agent").fill("test-agent");
  await page.getByText("No receipt matches").waitFor();
  const liar = await newMerchant({
    lifetime: 8,
    description: "=HYPERLINK(1)",
    onPaid: ({ deliver }) => deliver(`0x${"ab".repeat(32)}`),
  });
  const lie = await agent.fetch(liar.url);
  const paid = await agent.fetch(`${rig.shop.url}/tides`, { reason: "Marées" });
  await agent.fetch(`${rig.shop.url}/item?usd=3`);
  await has(3);
  await field(page, "Dates").selectOption({ label: "Choose dates…" });
  const filters = [
    ["Search", "MARÉES", 1],
    ["Host", "elsewhere.example", 0],
    ["To", "2020-01-01", 0],
    ["From", "2020-01-01", 3],
  ];
  for (const [label, value, count] of filters) {
    await field(page, label).fill(value);
    await has(count);
    await field(page, label).fill("");
    await has(3);
  }
  for (const [label, option, count] of [
    ["Status", "Stopped by policy", 1],
    ["Network", "Base", 0],
  ]) {
    await field(page, label).selectOption({ label: option });
    await has(count);
    await field(page, label).selectOption("");
    await has(3);
  }

  const detail = page.getByRole("complementary", { name: "Receipt" });
  await rows(page).nth(1).getByRole("button").press("Enter");
  await detail.getByTitle("Open the transaction in the explorer").click();
  await until(
    async () => (await tray.seen("opened")).join() === `https://sepolia.basescan.org/tx/${paid.payment.txRef}`,
  );
  expect(await detail.innerText()).toMatch(
    /Set aside.*Settled for \$0\.01 in block.*Decided by\s+Your policy: cheap enough/s,
  );
  expect(await accessibilityFaults(tray, page)).toEqual([]);
  await reaches(agent, lie, "lapsed");
  await rows(page).nth(2).getByRole("button").click();
  await detail.getByText("Expired unused", { exact: true }).waitFor();
  expect(await detail.innerText()).toMatch(/The merchant says\s+Settled.*The blockchain\s+Expired unused/s);

  for (const format of ["CSV", "JSON"]) {
    await tray.saveAs(join(owner.home, format));
    await button(page, `Export ${format}`).click();
    await page.getByText("Exported 3").waitFor();
  }
  expect(readFileSync(join(owner.home, "CSV"), "utf8")).toContain(",'=HYPERLINK(1),");
  expect(JSON.parse(readFileSync(join(owner.home, "JSON"))).map(({ receiptId }) => receiptId)).toContain(
    paid.receiptId,
  );
});

test("the policy forms save, keep the file's comments, and name a bad value", async ({ rig, newOwner, expect }) => {
  const owner = await newOwner();
  const comments = ["// What I allow", "/* ads */", "// raised in May"];
  const text = owner
    .policyText()
    .replace(
      "{",
      `{ ${comments[0]}\n  "deny": ["old.example", ${comments[1]} "ads.example"],\n  "caps": {\n    "dailyUsd": 3, ${comments[2]}\n  },`,
    );
  writeFileSync(owner.file("config.json"), text);
  const agent = await owner.agent({ env: { PURSER_MANDATE: "research" } });
  const tray = await launchTray(owner);
  const page = await tray.dashboard("Policy");
  await button(page, "Advanced").click();

  await field(page, "Most in a day").fill("1,50");
  await button(page, "Save").click();
  expect(await page.getByRole("alert").innerText()).toContain('"Most in a day" must be an amount in dollars');
  expect(readFileSync(owner.file("config.json"), "utf8")).toBe(text);

  await field(page, "Most in a day").fill("5");
  await field(page, "Ask me above").fill("0.30");
  await field(page, "Blocked").fill("ads.example\nhttps://Tracker.example/x");
  await field(page, "Endpoint for Base Sepolia").fill(`${rig.chain.url} ${rig.chain.url}/`);
  await button(page, "Add a rolling limit").click();
  await field(page, "At most").fill("4");
  await button(page, "Add a mandate").click();
  await field(page, "Name").fill("research");
  await field(page, "Most for a payment").fill("0.26");
  expect(await accessibilityFaults(tray, page)).toEqual([]);
  await button(page, "Save").click();
  await page.getByText("Saved.").waitFor();

  expect(await agent.status()).toMatchObject({
    day: { capUsd: 5 },
    windows: [{ span: "1h", capUsd: 4 }],
    policyEditPending: false,
  });
  expect((await agent.fetch(`${rig.shop.url}/forecast`)).outcome).toBe("paid_delivered");
  expect((await agent.fetch(`${rig.shop.url}/item?usd=0.27`)).denyCode).toBe("mandate_amount_exceeded");
  expect((await owner.cli(["policy", "show", "--json"])).json().accepted).toMatchObject({
    deny: ["ads.example", "tracker.example"],
    networks: { "eip155:84532": { rpcUrl: [rig.chain.url, `${rig.chain.url}/`] } },
  });
  const saved = readFileSync(owner.file("config.json"), "utf8");
  expect(comments.filter((comment) => !saved.includes(comment))).toEqual([]);
});

test("a file edit is accepted or rejected in the tray, and the command line can only ask", async ({
  rig,
  newOwner,
  newMerchant,
  expect,
}) => {
  const owner = await newOwner();
  const failTwice = await serveForIncidents(owner);
  const agent = await owner.agent();
  const tray = await launchTray(owner);
  const page = await tray.dashboard("Policy");
  const cap = async () => (await agent.status()).day.capUsd;

  owner.edit({ caps: { dailyUsd: 50 } });
  await page.getByRole("row", { name: "Most in a day $2.00 $50.00 Very high Loosens" }).waitFor();
  expect(await accessibilityFaults(tray, page)).toEqual([]);
  await button(page, "Reject").click();
  await until(() => readFileSync(owner.file("config.json"), "utf8") === owner.policyText());

  owner.edit({ caps: { dailyUsd: 9 } });
  expect(await owner.cli(["policy", "accept"])).toMatchObject({
    code: 4,
    stdout: expect.stringContaining("confirm it in the Purser tray"),
  });
  await page.getByRole("row", { name: "Most in a day $2.00 $9.00 Loosens" }).waitFor();
  expect(await cap()).toBe(2);
  await button(page, "Accept").click();
  await until(async () => (await cap()) === 9);

  await owner.cli(["pause"]);
  expect((await owner.cli(["resume"])).code).toBe(4);
  expect((await agent.status()).paused).toBe(true);
  await button(page, "Confirm").click();
  await until(async () => !(await agent.status()).paused);

  await failTwice(agent, await newMerchant());
  await button(page, "Clear 127.0.0.1").click();
  await until(async () => (await agent.fetch(`${rig.shop.url}/tides`)).outcome === "paid_delivered");
});

test("Accept is dead again when a file edit gives way to another and comes straight back", async ({
  newOwner,
  newInternet,
  expect,
}) => {
  const owner = await newOwner({ env: (await newInternet()).env });
  await owner.agent();
  const page = await (await launchTray(owner)).dashboard("Policy");
  const propose = async (dailyUsd) => {
    owner.edit({ caps: { dailyUsd } });
    await page.getByRole("row", { name: `Most in a day $2.00 $${dailyUsd}.00` }).waitFor();
  };
  await propose(9);
  await button(page, "Accept").click({ trial: true });

  await page.clock.pauseAt(Date.now() + 60_000);
  await propose(3);
  await propose(9);
  expect(await button(page, "Accept").isDisabled()).toBe(true);
  await page.clock.resume();
  await button(page, "Accept").click({ trial: true });
});
