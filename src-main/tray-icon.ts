import { join } from "node:path";
import { app, dialog, Menu, type MenuItem, type MenuItemConstructorOptions, Tray } from "electron";
import {
  balanceText,
  budgetDayNotes,
  dollars,
  ofCapToday,
  setbackHeadline,
  shortHost,
  usedUsd,
} from "../src-core/ipc/display.ts";
import type { OwnerState } from "../src-core/ipc/owner-methods.ts";
import { messageOf } from "../src-core/system/errors.ts";
import { neutralise } from "../src-core/system/inert.ts";
import { IS_MAC } from "../src-core/system/platform.ts";
import type { Alarms } from "./alarms.ts";
import type { ApprovalWindow } from "./approval-window.ts";
import {
  LINK_LABELS,
  type MachineView,
  needsAttention,
  ownProblems,
  PAGES,
  type Page,
  type Snapshot,
  waitingIn,
} from "./bridge.ts";
import type { Cores } from "./cores.ts";
import type { LoginItem } from "./login-item.ts";
import type { OwnerWindows } from "./owner-windows.ts";
import { ASSETS } from "./pages.ts";

export interface TrayParts {
  core: Cores;
  approvals: ApprovalWindow;
  windows: OwnerWindows;
  alarms: Alarms;
  login: LoginItem;
}

const TOOLTIPS = {
  idle: "Purser",
  waiting: "Purser: a request is waiting for you",
  paused: "Purser is paused",
  trouble: "Purser needs attention",
};
const MAX_LISTED = 5;

/** A menu's items, among them those that are left out just now. */
type Items = (MenuItemConstructorOptions | false | null)[];

function moodOf(snapshot: Snapshot): keyof typeof TOOLTIPS {
  const [{ state, machines }, problems] = [snapshot, ownProblems(snapshot)];
  if (waitingIn(snapshot).length > 0) return "waiting";
  if (!state || problems.some(({ code }) => code !== "paused") || machines.some(needsAttention)) return "trouble";
  if (problems.length > 0) return "paused";
  return state.setbacks.length > 0 ? "trouble" : "idle";
}

/** In a menu an ampersand marks a shortcut. */
function label(text: string): string {
  return neutralise(text).replaceAll("&", "&&");
}

function stateItems(state: OwnerState, { windows, alarms }: TrayParts): Items {
  const { status, wallet, policy, setbacks } = state;
  const { day, test, problems, fleet } = status;
  const inTrouble = problems.some(({ code }) => code !== "paused" && code !== "wallet_missing");
  const trouble = problems.some(({ code }) => code === "clock_wrong")
    ? "Check this machine's clock…"
    : "Something needs attention…";
  return [
    {
      label: `${dollars(usedUsd(day))} ${ofCapToday(status)}${test ? " (test money)" : ""}`,
      enabled: false,
    },
    ...budgetDayNotes(status).map((note) => ({ label: note, enabled: false })),
    wallet.address !== null && {
      label: `Balance: ${balanceText(status, state.reserves.reserve)}`,
      click: () => windows.openDashboard("overview"),
    },
    fleet?.dayRemainingUsd != null && { label: `The fleet has ${dollars(fleet.dayRemainingUsd)} left`, enabled: false },
    !wallet.address && !inTrouble && { label: "Set up Purser…", click: () => windows.openSetup() },
    inTrouble && { label: trouble, click: () => windows.openDashboard("overview") },
    ...setbacks.slice(0, MAX_LISTED).map((setback) => ({
      label: label(`${setback.agent.slice(0, 36)} ${setbackHeadline(setback)}…`),
      click: () => windows.openDashboard("overview"),
    })),
    ...alarms.unread.map((alert) => ({ label: label(`${alert.title}…`), click: () => alarms.open(alert) })),
    policy.changes.length > 0 && { label: "Review a policy edit…", click: () => windows.openDashboard("policy") },
  ];
}

function waitingItems(snapshot: Snapshot, { approvals, windows }: TrayParts): Items {
  const waiting = waitingIn(snapshot);
  const unlisted = waiting.length - MAX_LISTED;
  return [
    ...waiting.slice(0, MAX_LISTED).map((request) => ({
      label: label(
        `Review ${dollars(request.amountUsd)} ${request.kind === "payment" ? `to ${shortHost(request.host, 36)}` : "as a grant"}${request.machine ? `, on ${request.machine.name}` : ""}…`,
      ),
      click: () => approvals.open(request.id),
    })),
    unlisted > 0 && { label: `and ${unlisted} more…`, click: () => windows.openDashboard("inbox") },
    waiting.length === 0 && snapshot.state && { label: "Nothing is waiting", enabled: false },
  ];
}

function machineSummary(machine: MachineView): string {
  if (!machine.state) return LINK_LABELS[machine.link];
  const { status } = machine.state;
  const spent = `${dollars(usedUsd(status.day))} ${ofCapToday(status)}`;
  return `${spent}${status.paused ? ", paused" : ""}${needsAttention(machine) ? ", needs attention" : ""}`;
}

function setLogin(login: LoginItem, item: MenuItem): void {
  try {
    login.set(item.checked);
  } catch (error) {
    item.checked = login.isOn();
    void dialog.showMessageBox({ type: "error", message: "Start at login was not changed.", detail: messageOf(error) });
  }
}

function menuOf(snapshot: Snapshot, parts: TrayParts): Items {
  const [{ core, windows, login }, { state, machines }] = [parts, snapshot];
  const paused = state?.status.paused;
  const setPaused = (): void =>
    void (paused ? core.call("confirm", { action: "resume" }) : core.call("pause")).catch(() =>
      windows.openDashboard("policy"),
    );
  return [
    ...(state
      ? stateItems(state, parts)
      : [
          { label: "Purser is not running", enabled: false },
          { label: "Start it", click: () => core.startCore() },
        ]),
    ...machines.map((machine) => ({
      label: label(`${machine.name}: ${machineSummary(machine)}`),
      click: () => windows.openDashboard("machines"),
    })),
    { type: "separator" },
    ...waitingItems(snapshot, parts),
    state && {
      label: `${paused ? "Resume" : "Pause"} payments${machines.length > 0 ? " on this computer" : ""}`,
      click: setPaused,
    },
    { type: "separator" },
    ...Object.entries(PAGES).map(([page, name]) => ({ label: name, click: () => windows.openDashboard(page as Page) })),
    { type: "separator" },
    { label: "Start at login", type: "checkbox", checked: login.isOn(), click: (item) => setLogin(login, item) },
    { label: "Quit", click: () => app.quit() },
  ];
}

/** Nothing else depends on the icon: some Linux desktops have nowhere to show it. */
export function showTrayIcon(parts: TrayParts): void {
  const image = (mood: string): string => join(ASSETS, `${mood}${IS_MAC ? "Template" : ""}.png`);
  const tray = new Tray(image("idle"));
  let shown = "";
  const update = (snapshot: Snapshot): void => {
    const [mood, menu] = [moodOf(snapshot), menuOf(snapshot, parts).filter((item) => !!item)];
    // Replacing a menu closes it, and the core reports many changes that it does not show.
    const content = JSON.stringify([mood, menu, waitingIn(snapshot).map(({ id }) => id)]);
    if (content === shown || tray.isDestroyed()) return;
    shown = content;
    tray.setImage(image(mood));
    tray.setToolTip(TOOLTIPS[mood]);
    tray.setContextMenu(Menu.buildFromTemplate(menu));
  };
  if (!IS_MAC)
    tray.on("click", () =>
      waitingIn(parts.core.snapshot).length > 0 ? parts.approvals.open() : parts.windows.openDashboard("overview"),
    );
  parts.core.on("snapshot", update);
  parts.alarms.on("changed", () => update(parts.core.snapshot));
  update(parts.core.snapshot);
}
