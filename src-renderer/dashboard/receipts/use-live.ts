import { useEffect, useEffectEvent, useState } from "react";

export interface Live<T> {
  value: T | undefined;
  error: string | null;
  /** The value is still that of an earlier question. */
  stale: boolean;
}

interface Answer<T> {
  question: string;
  records: number;
  restUntil: number;
  value?: T;
  error: string | null;
}

/** On a large ledger a question is slow, and is asked again only this many times its own length later. */
const REST_FACTOR = 4;
const MIN_REST_MS = 300;

/** The answer to `question`, asked again as the ledger grows. One is in flight at a time, so a busy ledger cannot pile them up. */
export function useLive<T>(question: string, records: number, load: () => Promise<T>): Live<T> {
  const [answer, setAnswer] = useState<Answer<T>>();
  const [asking, setAsking] = useState(false);
  const askNow = useEffectEvent(async () => {
    setAsking(true);
    const startedAt = performance.now();
    const outcome = await load().then(
      (value) => ({ value, error: null }),
      (error: Error) => ({ error: error.message }),
    );
    const now = performance.now();
    setAnswer({
      question,
      records,
      restUntil: now + Math.max(MIN_REST_MS, REST_FACTOR * (now - startedAt)),
      ...outcome,
    });
    setAsking(false);
  });

  useEffect(() => {
    if (asking || (answer?.question === question && answer.records === records)) return;
    const timer = setTimeout(() => askNow(), answer?.question === question ? answer.restUntil - performance.now() : 0);
    return () => clearTimeout(timer);
  }, [question, records, answer, asking]);

  return { value: answer?.value, error: answer?.error ?? null, stale: answer?.question !== question };
}
