import { accessibilityFaults, button, launchTray, test, until, usdc } from "./fixtures.js";

test("the inbox groups what waits, and a group can be denied, brought back and given a grant", async ({
  newOwner,
  newMerchant,
  expect,
}) => {
  const owner = await newOwner({ policy: { approval: { mode: "queue", openTray: false } } });
  const merchant = await newMerchant({ usd: "0.15" });
  const [writer, reader] = [await owner.agent({ name: "Writer" }), await owner.agent({ name: "Reader" })];
  const buy = async (agent, item) => (await agent.fetch(`${merchant.url}/${item}`)).outcome;
  for (const item of [1, 2, 3]) await buy(writer, item);
  await buy(reader, 4);
  await reader.call("request_budget", { usd: 5, hosts: ["example.com"], reason: "A survey" });
  const tray = await launchTray(owner);
  const page = await tray.dashboard("Receipts");
  const region = (name) => page.getByRole("region", { name, exact: true });
  const [writers, readers] = [region("Writer at 127.0.0.1"), region("Reader at 127.0.0.1")];
  await button(page, "Inbox 5").click();
  expect(await writers.innerText()).toContain("3 payments, $0.45 in all");
  expect(await region("Reader at example.com").innerText()).toContain("1 grant, $5.00 in all");
  expect(await accessibilityFaults(tray, page)).toEqual([]);

  await button(writers, "Deny all 3").dblclick({ delay: 200 });
  await button(page, "Inbox 2").waitFor();
  expect([await buy(writer, 1), await buy(reader, 4)]).toEqual(["approval_denied", "approval_queued"]);
  for (const count of [3, 4, 5]) {
    await button(page, "Undo").first().click();
    await button(page, `Inbox ${count}`).waitFor();
  }

  await button(readers, "Review").click();
  const prompt = await tray.window("approval");
  await prompt.getByText(`${merchant.url}/4`).waitFor();
  await button(prompt, "Approve $0.15").click();
  await button(region("Approved, not paid yet"), "Withdraw").click();
  await region("Denied just now").waitFor();
  expect(await buy(reader, 4)).toBe("approval_denied");

  await button(writers, "Give a grant…").click();
  await button(page, "Approve $0.45 grant").click();
  await button(page, "Inbox 1").waitFor();
  for (const item of [1, 2, 3]) expect(await buy(writer, item)).toBe("paid_delivered");
  expect([await buy(writer, 5), await owner.paid()]).toEqual(["approval_queued", usdc(0.45)]);

  await button(region("Reader at example.com"), "Deny").click();
  const askAgain = () => reader.call("request_budget", { usd: 5, hosts: ["example.com"], reason: "A survey" });
  await until(async () => (await askAgain()).outcome === "approval_denied");
});
