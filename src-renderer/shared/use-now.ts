import { useEffect, useState } from "react";

/** The time, fresh enough for words that count in minutes. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 5000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

export function ago(ts: number, now: number): string {
  const minutes = Math.floor((now - ts) / 60_000);
  return minutes < 1 ? "just now" : `${minutes} min ago`;
}
