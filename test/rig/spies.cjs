// Loaded into Electron's main process before the app. Native menus and notifications are in no page, so this keeps what the app gave the system.
const { Notification, shell, Tray } = require("electron");

const seen = { notifications: [], opened: [] };
globalThis.seen = seen;

function spy(target, method, note) {
  const original = target[method];
  target[method] = function (...args) {
    note(this, ...args);
    return original.apply(this, args);
  };
}

spy(Tray.prototype, "setContextMenu", (_, menu) => Object.assign(seen, { menu }));
spy(Tray.prototype, "setImage", (_, image) => Object.assign(seen, { image }));
spy(Notification.prototype, "show", ({ title, body }) => seen.notifications.push({ title, body }));
shell.openExternal = async (url) => void seen.opened.push(url);
