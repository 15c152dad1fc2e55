import { useEffect, useState } from "react";

const ARMING_MS = 1000;

/** Whether `content` has been on screen, unchanged, for long enough that a click was meant for it. */
export function useSteady(content: string): boolean {
  const [steady, setSteady] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(setSteady, ARMING_MS, content);
    return () => {
      clearTimeout(timer);
      // Content that goes and comes back has to wait again.
      setSteady(undefined);
    };
  }, [content]);
  return steady === content;
}
