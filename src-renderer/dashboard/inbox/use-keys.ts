import { useEffect, useEffectEvent } from "react";

/** Runs the work for a key, by its `event.key`, unless it is being typed into something, held down, or part of a chord. */
export function useKeys(keys: Readonly<Record<string, () => void>>): void {
  const onKey = useEffectEvent((event: KeyboardEvent): void => {
    const { key, shiftKey, ctrlKey, metaKey, altKey, repeat, target } = event;
    const isTyping = (target as Element).matches("textarea, select, input:not([type=checkbox])");
    if (ctrlKey || metaKey || altKey || isTyping || document.querySelector("dialog[open]")) return;
    // Caps Lock must not turn one request into all of them.
    const name = key.length > 1 ? key : shiftKey ? key.toUpperCase() : key.toLowerCase();
    const work = Object.hasOwn(keys, name) ? keys[name] : undefined;
    if (!work || (repeat && !name.startsWith("Arrow"))) return;
    event.preventDefault();
    work();
  });
  useEffect(() => {
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  }, []);
}
