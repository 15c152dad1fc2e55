import { setbackHeadline } from "../../ipc/display.ts";
import type { RemoteState } from "../../ipc/remote-methods.ts";
import { MAX_WAITING_APPROVALS, REMOTE_LISTED } from "../../system/limits.ts";
import type { Core } from "../core.ts";
import { ownerState } from "./owner-state.ts";

/** The part of the owner's state that leaves the machine. */
export async function remoteState(core: Core, version: number): Promise<RemoteState> {
  const { status, approvals, grantRequests, answered, grantRoomUsd, policy, setbacks } = await ownerState(core);
  const { date, test, paused, day, grantedToday, grants, fleet } = status;
  const caps = policy.accepted?.caps;
  const problems = [
    ...status.problems,
    ...setbacks.map((setback) => ({
      code: setback.kind,
      message: `${setback.agent} ${setbackHeadline(setback)} at ${setback.host}.`,
    })),
  ];
  return {
    version,
    now: core.clock.now(),
    status: {
      ...{ date, test, paused, day, grantedToday },
      problems: problems.slice(0, REMOTE_LISTED),
      grants: grants.slice(0, REMOTE_LISTED),
      fleetRemainingUsd: fleet?.dayRemainingUsd ?? null,
    },
    // Denials that are undone can take either past the limit. The rest show as these are answered.
    approvals: approvals.slice(0, MAX_WAITING_APPROVALS),
    grantRequests: grantRequests.slice(0, MAX_WAITING_APPROVALS),
    answered: answered.slice(0, REMOTE_LISTED),
    grantRoomUsd,
    caps: caps ? { perCallUsd: caps.perCallUsd, dailyUsd: caps.dailyUsd, perHostDailyUsd: caps.perHostDailyUsd } : null,
  };
}
