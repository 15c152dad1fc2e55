import type { Progress } from "../../purchase/call.ts";
import { SECOND } from "../../system/limits.ts";

/** Some clients restart their timeout at each notification, so one is sent even when nothing has changed. */
const HEARTBEAT_MS = 2 * SECOND;
/** A payment that is over this soon needs no commentary. */
const QUIET_MS = SECOND / 4;

function describe(progress: Progress | undefined): string {
  if (progress?.stage === "approval") return "Waiting for the owner's approval";
  if (progress?.stage === "paying") return "Paying";
  if (!progress) return "Asking the merchant";
  const mebibytes = (bytes: number): string => (bytes / 1024 / 1024).toFixed(1);
  return `Downloaded ${mebibytes(progress.bytes)}${progress.total ? ` of ${mebibytes(progress.total)}` : ""} MiB`;
}

/** MCP wants a number that only grows. A call has stages of unknown length, so that number counts notifications. */
export function reportProgress(send: (progress: number, message: string) => void): {
  update(progress: Progress): void;
  stop(): void;
} {
  let latest: Progress | undefined;
  let [count, sentAt] = [0, performance.now()];
  const report = (): void => {
    sentAt = performance.now();
    send(++count, describe(latest));
  };
  const timer = setInterval(report, HEARTBEAT_MS);
  return {
    update(progress) {
      const isLongDownload = progress.stage === "download" && count === 0 && progress.bytes > 1024 * 1024;
      latest = progress;
      if (progress.stage === "approval" || isLongDownload || performance.now() - sentAt > QUIET_MS) report();
    },
    stop: () => clearInterval(timer),
  };
}
