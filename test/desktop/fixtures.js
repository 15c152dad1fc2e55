import axe from "axe-core";

export { reaches, test, until, usdc } from "../e2e/fixtures.js";
export { launchTray } from "../rig/desktop.js";

export const button = (page, name) => page.getByRole("button", { name, exact: true });

/** What an automated accessibility check finds on the page, in light and in dark. */
export async function accessibilityFaults(tray, page) {
  const faults = [];
  for (const theme of ["light", "dark"]) {
    await tray.theme(theme);
    await page.waitForFunction((dark) => matchMedia("(prefers-color-scheme: dark)").matches === dark, theme === "dark");
    await page.evaluate(axe.source);
    const { violations, passes } = await page.evaluate(() => window.axe.run({ preload: false }));
    if (passes.length === 0) faults.push("nothing was checked");
    faults.push(...violations.map(({ id, nodes }) => `${theme} ${id}: ${nodes.map(({ html }) => html).join(" ")}`));
  }
  return faults;
}
