import * as z from "zod";
import { plainName } from "../invoice/decode.ts";
import type { GuardResult } from "../payment/receipt.ts";
import type { Policy } from "../policy/schema.ts";

type Guards = Policy["guards"];

/** What a guard's service said, or why it said nothing. */
export type Reply = { document: unknown } | { unavailable: string };

export interface Judgement extends Pick<GuardResult, "verdict" | "detail"> {
  /** Set when the payment is to be refused. Results show it as `guardBlockReason`. */
  blocks: "danger" | "degraded" | "timeout" | "unavailable" | null;
}

function bareOrWrapped<T>(schema: z.ZodType<T>): z.ZodType<T> {
  return z.union([z.object({ data: schema }).transform(({ data }) => data), schema]);
}

const trustReply = bareOrWrapped(z.object({ verdict: z.string(), score: z.number().nullable() }));
const safetyReply = bareOrWrapped(
  z.object({
    verdict: z.string(),
    degraded: z.boolean().nullish(),
    deployer: z.object({ verdict: z.string().nullish() }).nullish(),
  }),
);

function unavailable({ mode, onUnavailable }: Guards["trust" | "safety"], why: string): Judgement {
  const blocks = mode === "enforce" && onUnavailable === "block";
  return {
    verdict: "unavailable",
    detail: why,
    blocks: blocks ? (why === "timeout" ? "timeout" : "unavailable") : null,
  };
}

function judged({ mode }: Guards["trust" | "safety"], fails: boolean, detail: string): Judgement {
  if (!fails) return { verdict: "pass", detail, blocks: null };
  return mode === "enforce"
    ? { verdict: "block", detail, blocks: "danger" }
    : { verdict: "warn", detail, blocks: null };
}

export function judgeTrust(settings: Guards["trust"], reply: Reply): Judgement {
  if ("unavailable" in reply) return unavailable(settings, reply.unavailable);
  const { data } = trustReply.safeParse(reply.document);
  if (!data) return unavailable(settings, "malformed_body");
  const { verdict, score } = data;
  const tooLow = settings.minScore !== null && score !== null && score < settings.minScore;
  const fails = settings.blockVerdicts.includes(verdict) || tooLow || (verdict === "unrated" && settings.blockUnrated);
  return judged(settings, fails, `rated ${plainName(verdict)}${score === null ? "" : `, score ${score}`}`);
}

export function judgeSafety(settings: Guards["safety"], reply: Reply): Judgement {
  if ("unavailable" in reply) return unavailable(settings, reply.unavailable);
  const { data } = safetyReply.safeParse(reply.document);
  if (!data) return unavailable(settings, "malformed_body");
  const deployer = settings.depth === "deep" ? data.deployer?.verdict : undefined;
  const fails =
    settings.blockVerdicts.includes(data.verdict) ||
    (deployer != null && settings.blockDeployerVerdicts.includes(deployer));
  const degraded =
    !fails && settings.mode === "enforce" && data.degraded && ["unknown", "caution"].includes(data.verdict);
  if (degraded && settings.onDegraded !== "proceed") {
    const blocks = settings.onDegraded === "block";
    return { verdict: blocks ? "unavailable" : "warn", detail: "degraded_screen", blocks: blocks ? "degraded" : null };
  }
  return judged(
    settings,
    fails,
    `rated ${plainName(data.verdict)}${deployer ? `, deployer ${plainName(deployer)}` : ""}`,
  );
}
