import { useEffect, useState } from "react";

/** The time, by default fresh enough for words that count in minutes. */
export function useNow(everyMs = 5000): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

export function ago(ts: number, now: number): string {
  const minutes = Math.floor((now - ts) / 60_000);
  return minutes < 1 ? "just now" : `${minutes} min ago`;
}
