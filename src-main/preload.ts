import { contextBridge, ipcRenderer } from "electron";
import type { Bridge } from "./bridge.ts";

const bridge: Bridge = {
  call: (method, params) => ipcRenderer.invoke("call", method, params),
  on(name, listener) {
    // The event would give the page the whole of ipcRenderer.
    const forward = (_event: unknown, value: never): void => listener(value);
    ipcRenderer.on(`push:${name}`, forward as never);
    return () => ipcRenderer.off(`push:${name}`, forward as never);
  },
};

contextBridge.exposeInMainWorld("purser", bridge);
