import { setTimeout as sleep } from "node:timers/promises";
import { launchTray } from "../../rig/desktop.js";
import { until } from "../../rig/owner.js";
import { interleave, nextUrl, pay, report, richOwner } from "../measure.js";

/** Runs in the page: resolves in the frame after the one that drew this price. */
function whenDrawn(price) {
  return new Promise((resolve) => {
    const look = () => {
      const isDrawn =
        document.visibilityState === "visible" && document.querySelector("h1")?.textContent.includes(price);
      requestAnimationFrame(isDrawn ? () => resolve(Date.now()) : look);
    };
    look();
  });
}

/** How soon the owner is asked, and what the tray costs while nothing happens. */
export async function desktop({ chain, merchant }) {
  const owner = await richOwner(chain);
  try {
    const agent = await owner.agent();
    await pay(agent, merchant);
    const tray = await launchTray(owner);
    const page = await tray.window("approval");
    await until(async () => (await tray.menu()).includes("Nothing is waiting"));

    const metrics = () => tray.inMain(({ app }) => app.getAppMetrics());
    const sum = (processes, figure) => processes.reduce((total, one) => total + figure(one), 0);
    await sleep(15_000);
    const before = sum(await metrics(), ({ cpu }) => cpu.cumulativeCPUUsage);
    await sleep(20_000);
    const idle = await metrics();
    report(
      `Idle tray's memory, summed over ${idle.length} processes`,
      sum(idle, ({ memory }) => memory.workingSetSize) / 1024,
      "MiB",
    );
    report("Idle tray's CPU", ((sum(idle, ({ cpu }) => cpu.cumulativeCPUUsage) - before) / 20) * 100, "% of one core");

    let cents = 20;
    async function ask() {
      const price = `0.${++cents}`;
      await tray.inMain(
        ({ BrowserWindow }) =>
          void BrowserWindow.getAllWindows()[0].once("show", () => (globalThis.shownAt = Date.now())),
      );
      const drawn = page.evaluate(whenDrawn, price);
      await sleep(500);
      const start = Date.now();
      const call = agent.fetch(`${nextUrl(merchant)}&usd=${price}`);
      const drawnAt = await drawn;
      await page.getByRole("button", { name: "Deny", exact: true }).click();
      await call;
      await until(async () => !(await tray.isVisible("approval")));
      return Math.max(drawnAt, await tray.inMain(() => globalThis.shownAt)) - start;
    }
    report("Call to a painted approval window, the first time", await ask(), "ms");
    report("Call to a painted approval window, p50 (aim: 200)", (await interleave({ ask }, 15)).ask, "ms");
  } finally {
    await owner.close();
  }
}
