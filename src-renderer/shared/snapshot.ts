import { create } from "zustand";
import type { Snapshot } from "../../src-main/bridge.ts";
import { ask } from "./bridge.ts";

export const useSnapshot = create<Snapshot>(() => ({ state: null, problem: "", machines: [] }));

const replace = (snapshot: Snapshot): void => useSnapshot.setState(snapshot, true);
window.purser.on("snapshot", replace);
void ask("snapshot").then(replace);
