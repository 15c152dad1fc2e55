import { app, type BrowserWindow } from "electron";

/** A person who is typing leaves no gap this long between two keys. */
const TYPING_GAP_MS = 1000;

/** Under Wayland the compositor alone places, stacks and focuses windows. Chromium notes its choice in this switch. */
export function isWayland(): boolean {
  return app.commandLine.getSwitchValue("ozone-platform") === "wayland";
}

/** When each window that came up unasked last heard a key, or was given the keyboard. */
const lastKeyAt = new WeakMap<BrowserWindow, number>();

/** Keys that were meant for another program must press nothing here, so they are dropped until the typing stops. */
function dropTyping(window: BrowserWindow): void {
  const isListening = lastKeyAt.has(window);
  lastKeyAt.set(window, Number.POSITIVE_INFINITY);
  window.once("focus", () => lastKeyAt.set(window, performance.now()));
  if (isListening) return;
  window.webContents.on("before-input-event", (event) => {
    if (performance.now() - (lastKeyAt.get(window) ?? 0) > TYPING_GAP_MS) return;
    lastKeyAt.set(window, performance.now());
    event.preventDefault();
  });
}

/** Under Wayland a program cannot raise its window. One that appears anew is put on top, and given the keyboard. */
function showAnew(window: BrowserWindow, asked: boolean): void {
  if (window.isVisible() && window.isFocused()) return;
  if (window.isVisible()) window.hide();
  if (!asked) dropTyping(window);
  window.show();
}

/** Brings a window to the front. Only one that the owner asked for takes the keyboard, where there is a choice. */
export function showWindow(window: BrowserWindow, { asked }: { asked: boolean }): void {
  if (isWayland()) showAnew(window, asked);
  else if (asked) window.show();
  else window.showInactive();
}
