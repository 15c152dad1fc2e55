import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { accessibilityFaults, button, launchTray, test, until, usdc } from "./fixtures.js";

const queued = { policy: { approval: { mode: "queue", openTray: false } } };
const approve = (page) => page.getByRole("button", { name: /^Approve/ });

test("Approve returns the content to the waiting call, and Deny moves nothing", async ({ rig, newOwner, expect }) => {
  const owner = await newOwner();
  const agent = await owner.agent({ name: "Research agent" });
  const tray = await launchTray(owner);
  const page = await tray.window("approval");
  await until(async () => (await tray.menu()).includes("Nothing is waiting"));
  expect(await tray.isVisible("approval")).toBe(false);

  const progress = [];
  const call = agent.fetch(
    `${rig.shop.url}/forecast`,
    { reason: "To plan a crossing" },
    { onprogress: ({ message }) => progress.push(message) },
  );
  await approve(page).click({ trial: true });
  await page.getByText("The agent is waiting").waitFor();
  const shown = await page.locator("body").innerText();
  const expected = [
    "$0.25",
    "127.0.0.1",
    `${rig.shop.url}/forecast`,
    "Research agent",
    "Base Sepolia",
    rig.shop.payTo,
    "$2.00 now, $1.75 after",
    "Test money",
    "60 min left",
  ];
  expect(
    [
      ...expected,
      "The agent says\nTo plan a crossing",
      "The merchant says\nTen-day marine forecast",
      "never paid this host",
      "Asked just now",
    ].filter((text) => !shown.includes(text)),
  ).toEqual([]);
  expect(await accessibilityFaults(tray, page)).toEqual([]);
  expect(await owner.paid()).toBe(0n);
  await approve(page).click();
  expect(await call).toMatchObject({ outcome: "paid_delivered", body: expect.stringContaining("SW 4") });
  expect(progress).toContain("Waiting for the owner's approval");
  expect(await owner.paid()).toBe(usdc(0.25));

  const second = agent.fetch(`${rig.shop.url}/item?usd=0.3`);
  await page.getByRole("heading", { name: "$0.30" }).waitFor();
  await button(page, "Add a note").click();
  await page.getByLabel("Note to the agent").fill("Use the free archive");
  await button(page, "Deny").click();
  expect(await second).toMatchObject({
    outcome: "approval_denied",
    charged: "no",
    next: expect.stringContaining("Use the free archive"),
  });
  expect(await owner.paid()).toBe(usdc(0.25));
  await until(async () => !(await tray.isVisible("approval")));
});

test("with the tray closed nothing moves, and the request is there when it opens", async ({
  rig,
  newOwner,
  expect,
}) => {
  const owner = await newOwner();
  const agent = await owner.agent();
  expect(await agent.fetch(`${rig.shop.url}/forecast`)).toMatchObject({
    outcome: "approval_pending",
    charged: "no",
    next: expect.stringContaining("purser tray"),
  });
  await owner.killCore();
  const page = await (await launchTray(owner)).window("approval");
  await approve(page).click();
  await until(async () => (await agent.call("approve_pending", {})).approvals[0].status === "granted");
  expect(await owner.paid()).toBe(0n);
  expect((await agent.fetch(`${rig.shop.url}/forecast`)).outcome).toBe("paid_delivered");
  expect(await owner.paid()).toBe(usdc(0.25));
});

test("main takes an approval only for the armed request on screen, and Enter gives none", async ({
  rig,
  newOwner,
  expect,
}) => {
  const owner = await newOwner(queued);
  const agent = await owner.agent();
  const page = await (await launchTray(owner)).window("approval");
  const ids = [];
  for (const usd of [0.2, 0.3]) ids.push((await agent.fetch(`${rig.shop.url}/item?usd=${usd}`)).approvalId);
  await page.getByText("1 of 2").waitFor();
  await approve(page).click({ trial: true });

  const answers = await page.evaluate(async ([first, second]) => {
    const call = async (...request) => (await window.purser.call(...request)).value;
    const before = await call("prompt");
    const notOnScreen = await call("approve", { id: second, showing: before.showing });
    // Sent together, so the approval reaches main before the page can have drawn the change.
    const [, justChanged, stale] = await Promise.all([
      call("select", { id: second }),
      call("approve", { id: second, showing: before.showing + 1 }),
      call("approve", { id: first, showing: before.showing }),
    ]);
    return { armedBefore: before.armed, notOnScreen, justChanged, stale };
  }, ids);
  expect(answers).toEqual({ armedBefore: true, notOnScreen: false, justChanged: false, stale: false });

  await button(page, "Approve $0.30").click({ trial: true });
  await approve(page).press("Enter");
  const statuses = async () => (await agent.call("approve_pending", {})).approvals.map(({ status }) => status);
  await page.evaluate(() => window.purser.call("prompt"));
  expect(await statuses()).toEqual(["pending", "pending"]);
  await approve(page).press("Space");
  await until(async () => (await statuses()).join() === "pending,granted");
});

test("the window appears without taking the keyboard, and has it each time the owner turns to it", async ({
  rig,
  newOwner,
  expect,
}) => {
  const owner = await newOwner(queued);
  const agent = await owner.agent();
  const tray = await launchTray(owner);
  await tray.dashboard("Receipts");
  const active = () => execFileSync("xdotool", ["getwindowfocus", "getwindowname"], { encoding: "utf8" }).trim();
  await until(() => tray.inMain(({ BrowserWindow }) => BrowserWindow.getFocusedWindow()?.getTitle() === "Purser"));
  await agent.fetch(`${rig.shop.url}/forecast`);
  await approve(await tray.window("approval")).click({ trial: true });
  expect([await tray.isVisible("approval"), active()]).toEqual([true, "Purser"]);
  await tray.clickMenu("Review $0.25");
  const page = await tray.window("approval");
  const isActive = () => active() === "Purser: approve a request";
  // Real keys, since Playwright's own reach a page whether or not it has the keyboard.
  const denyByKeyboard = async () => {
    await until(isActive);
    await approve(page).click({ trial: true });
    // With its place on the page, since two checkboxes look alike.
    const focused = () =>
      page.evaluate(() => [...document.all].indexOf(document.activeElement) + document.activeElement.outerHTML);
    while (!(await focused()).endsWith(">Deny</button>")) {
      const before = await focused();
      execFileSync("xdotool", ["key", "Tab"]);
      await until(async () => (await focused()) !== before, 20_000);
    }
    execFileSync("xdotool", ["key", "space"]);
    await until(async () => !(await tray.isVisible("approval")));
  };
  await denyByKeyboard();
  await agent.fetch(`${rig.shop.url}/item?usd=0.3`);
  await button(page, "Approve $0.30").click({ trial: true });
  execFileSync("xdotool", ["search", "--name", "Purser: approve a request", "windowactivate"]);
  await denyByKeyboard();
  expect((await agent.fetch(`${rig.shop.url}/item?usd=0.3`)).outcome).toBe("approval_denied");
});

test("the queue has Deny all and Deny and block, and approves only the request on screen", async ({
  rig,
  newOwner,
  expect,
}) => {
  const owner = await newOwner(queued);
  const agent = await owner.agent();
  const page = await (await launchTray(owner)).window("approval");
  const urls = [0.2, 0.3, 0.4].map((usd) => `${rig.shop.url}/item?usd=${usd}`);
  for (const url of urls) await agent.fetch(url);
  await page.getByText("1 of 3").waitFor();
  expect(await page.getByRole("button", { name: /approve/i }).allInnerTexts()).toEqual(["Approve $0.20"]);
  await button(page, "Deny all 3").click();
  await page.getByText("Nothing is waiting").waitFor({ state: "attached" });
  for (const url of urls) expect((await agent.fetch(url)).outcome).toBe("approval_denied");

  await agent.fetch(`${rig.shop.url}/forecast`);
  await button(page, "Deny and block this host").click();
  await until(async () => (await agent.fetch(`${rig.shop.url}/free`)).denyCode === "host_denied");
  expect(JSON.parse(readFileSync(owner.file("config.json"))).deny).toEqual(["127.0.0.1"]);
  expect((await agent.status()).policyEditPending).toBe(false);
});

test("hostile text stays text, and pushes nothing out of view", async ({ newOwner, newMerchant, expect }) => {
  const markup = '<img src=x onerror="document.title=1">';
  const merchant = await newMerchant({ usd: "0.5", description: `${markup}\u202e\n\n${"long ".repeat(200)}` });
  const host = `${"login.example.com.".repeat(10)}pаypal.example`;
  // The merchant is the proxy too, so the name is never looked up.
  merchant.server.on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    merchant.server.emit("connection", socket);
  });
  const owner = await newOwner({
    policy: { ...queued.policy, allowInsecureHttp: true },
    env: { HTTP_PROXY: merchant.url },
  });
  const agent = await owner.agent({ name: `\u202e${"W".repeat(200)}` });
  await agent.fetch(`http://${host}/${"a".repeat(5000)}`, { reason: `\u001b[2J\u2066${"approve ".repeat(60)}` });
  const tray = await launchTray(owner);
  const page = await tray.window("approval");
  await approve(page).click({ trial: true });

  const text = await page.locator("main").textContent();
  expect(text).toContain(markup);
  expect(text).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(await page.locator("img").count()).toBe(0);
  expect(await page.locator(".host").textContent()).toMatch(/\.xn--pypal-4ve\.example$/);
  const { width, height } = await page.evaluate(() => ({ width: innerWidth, height: innerHeight }));
  for (const part of [page.locator(".amount"), page.locator(".host"), approve(page), button(page, "Deny")]) {
    const box = await part.boundingBox();
    expect([box.x >= 0, box.y >= 0, box.x + box.width <= width, box.y + box.height <= height]).toEqual([
      true,
      true,
      true,
      true,
    ]);
  }
  expect(await accessibilityFaults(tray, page)).toEqual([]);
});

test("a metered price reads up to", async ({ rig, newOwner, expect }) => {
  const owner = await newOwner({ policy: { approval: { mode: "queue", thresholdUsd: 0.05 } } });
  await (await owner.agent()).fetch(`${rig.shop.url}/metered-gasless?used=0.01`);
  const page = await (await launchTray(owner)).window("approval");
  expect(await approve(page).innerText()).toBe("Approve up to $0.10");
});

test("a job of sixty calls takes one click, on the owner's figures", async ({ newOwner, newMerchant, expect }) => {
  const [owner, merchant] = [await newOwner({ funds: 20 }), await newMerchant({ usd: "0.15" })];
  const agent = await owner.agent({ name: "Research agent" });
  const tray = await launchTray(owner);
  const page = await tray.window("approval");
  await until(async () => (await tray.menu()).includes("Nothing is waiting"));
  const job = { usd: 12, hosts: ["127.0.0.1"], maxPriceUsd: 0.15, reason: "Sixty lookups" };
  const asking = agent.call("request_budget", job);
  await button(page, "Approve $12.00 grant").click({ trial: true });
  await page.getByText("beyond your usual limits of $2.00 a day and $1.00 a day at one host").waitFor();
  expect(await page.locator("header").innerText()).toContain("Test money");
  expect(await accessibilityFaults(tray, page)).toEqual([]);
  await tray.clickMenu("Review $12.00 as a grant");
  await page.getByLabel("Total").fill("26");
  await page.getByText("leaves room for $25.00").waitFor();
  expect(await approve(page).isDisabled()).toBe(true);
  await page.getByLabel("Total").fill("9");
  await button(page, "Approve $9.00 grant").click();
  await asking;
  expect(await agent.call("request_budget", job)).toMatchObject({ outcome: "granted", grant: { amountUsd: 9 } });
  const results = await Promise.all(Array.from({ length: 60 }, (_, n) => agent.fetch(`${merchant.url}/${n}`)));
  expect(results.map(({ outcome }) => outcome)).toEqual(Array(60).fill("paid_delivered"));
  expect([await owner.paid(), await tray.isVisible("approval")]).toEqual([usdc(9), false]);
});

test("the prompt shows what is sent, fits a small screen, and offers only what would be paid", async ({
  newOwner,
  newMerchant,
  expect,
}) => {
  const [owner, merchant] = [await newOwner(queued), await newMerchant({ usd: "0.15" })];
  const agent = await owner.agent();
  const post = (body) => agent.fetch(merchant.url, { method: "POST", body });
  const bodies = ['{"to":"Ann","to":"Bob","n":12345678901234567890}', "x".repeat(16 * 1024 + 5), "third"];
  for (const body of bodies) await post(body);
  // The virtual screen is then 512 by 360.
  const tray = await launchTray(owner, { args: ["--force-device-scale-factor=2.5"] });
  const page = await tray.window("approval");
  await page.getByText("The agent has stopped waiting").waitFor();
  expect(await page.locator("pre").textContent()).toBe(
    '{\n  "to": "Ann",\n  "to": "Bob",\n  "n": 12345678901234567890\n}',
  );
  await approve(page).click({ trial: true });
  const isInSight = (element) => {
    const { bottom } = element.getBoundingClientRect();
    return bottom <= innerHeight && screenY + outerHeight <= screen.height;
  };
  expect(await approve(page).evaluate(isInSight)).toBe(true);

  await button(page, "Deny").dblclick({ delay: 100 });
  await page.getByText("5 bytes more that are not shown").waitFor();
  expect([(await post(bodies[0])).outcome, (await post(bodies[1])).outcome]).toEqual([
    "approval_denied",
    "approval_queued",
  ]);

  const isOffered = async (words) => {
    await page.getByText(words).waitFor();
    await button(page, "Deny").click({ trial: true });
    return approve(page).isEnabled();
  };
  owner.edit({ agents: { "test-agent": { paused: true } } });
  expect(await isOffered("This agent is paused")).toBe(false);
  owner.edit({ caps: { perHostDailyUsd: 0.1 } });
  expect(await isOffered("daily limit for this host no longer covers this")).toBe(false);
  await page.getByRole("checkbox", { name: "And allow" }).check();
  await page.getByLabel("Dollars more").fill("0.30");
  await button(page, "Approve $0.15 + $0.30 more").click();
  await page.getByText("Nothing is waiting").waitFor({ state: "attached" });
  const outcomes = [];
  for (const body of [bodies[1], bodies[2], "fourth", "fifth"]) outcomes.push((await post(body)).outcome);
  expect(outcomes).toEqual([...Array(3).fill("paid_delivered"), "policy_denied"]);
});
