import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import * as z from "zod";
import type { Body } from "../../content/body.ts";
import { CLAIM_HEADERS } from "../../invoice/read-claim.ts";
import { readNames } from "../../ipc/names.ts";
import { wantedOnlyStatus } from "../../payment/leaving.ts";
import type { DenyCode } from "../../policy/refusal.ts";
import type { CallResult } from "../../purchase/call.ts";
import { MAX_HTTP_INLINE_BYTES, MAX_UNSTORED_BYTES } from "../../system/limits.ts";
import type { AgentApi } from "../agent/agent-api.ts";
import {
  BODY_TWICE,
  hasOneBody,
  nameArguments,
  purchaseArguments,
  requestArguments,
  toLimit,
} from "../agent/arguments.ts";
import { fetchView } from "../views/result-view.ts";
import { jsonWithBody } from "./json-body.ts";
import { reply } from "./reply.ts";

const params = z
  .strictObject({
    ...requestArguments,
    ...purchaseArguments,
    ...nameArguments,
    body: z.string().optional(),
    bodyBase64: z.base64().optional(),
  })
  .refine(hasOneBody, BODY_TWICE);

/** agentpay-proxy's names for the refusals that it also has. */
const BLOCK_CODES: Readonly<Partial<Record<DenyCode, string>>> = {
  already_paid: "duplicate_authorization",
  approval_denied: "escalated",
  approval_mode_deny: "escalated",
  "budget_exhausted:agent": "cap_exceeded",
  "budget_exhausted:day": "aggregate_cap_exceeded",
  "budget_exhausted:host": "cap_exceeded",
  "budget_exhausted:mandate": "cap_exceeded",
  "budget_exhausted:payee": "cap_exceeded",
  "budget_exhausted:total": "aggregate_cap_exceeded",
  "budget_exhausted:window": "aggregate_cap_exceeded",
  duplicate_intent: "duplicate_authorization",
  ledger_unavailable: "store_unavailable",
  fleet_unavailable: "store_unavailable",
  mandate_amount_exceeded: "intent_amount_exceeds",
  mandate_payee_mismatch: "intent_payto_mismatch",
  mandate_token_mismatch: "intent_asset_mismatch",
  network_not_enabled: "envelope_network",
  per_call_cap_exceeded: "payment_amount_exceeds",
  policy_config_invalid: "policy_invalid",
  test_mode: "envelope_network",
};

const BAD_REQUESTS: readonly DenyCode[] = [
  "invalid_request",
  "intent_conflict",
  "host_denied",
  "host_not_allowlisted",
  "private_target_blocked",
];

function refusalOf({ receipt, next, payment }: CallResult): { status: number; code: string; error: string } {
  const denyCode = receipt.denyCode as DenyCode | null;
  const unknownAsset =
    denyCode === "unsupported_terms" &&
    receipt.passedOver.some(({ cause }) => cause === "unknown_asset" || cause === "asset_network_mismatch");
  const code =
    payment?.state === "waiting"
      ? "escalated"
      : unknownAsset
        ? "envelope_asset"
        : ((denyCode && BLOCK_CODES[denyCode]) ?? denyCode ?? receipt.outcome);
  if (denyCode && BAD_REQUESTS.includes(denyCode)) return { status: 400, code, error: next };
  if (code === "store_unavailable") return { status: 503, code, error: next };
  const blocked = receipt.outcome !== "fetch_error" && (denyCode !== null || code === "escalated");
  return {
    status: 502,
    code,
    error: blocked ? `Failed to create payment payload: Payment creation aborted: ${code}: ${next}` : next,
  };
}

/** Undefined for a body that is too large for an answer, when the disk will not take it either. */
async function withBody(
  fields: object,
  body: Body,
  save: () => Promise<string | undefined>,
): Promise<object | undefined> {
  const bodyPath = body.size > MAX_HTTP_INLINE_BYTES ? await save() : undefined;
  if (bodyPath) return { ...fields, bodyPath };
  return body.size > MAX_UNSTORED_BYTES ? undefined : jsonWithBody(fields, body);
}

/** Resolves with whether the caller had all that it wanted: the last byte, or only the status. */
async function writeAnswer(
  response: ServerResponse,
  status: number,
  whole: object,
  { receipt }: CallResult,
): Promise<boolean> {
  const [hadLeft, headersAt] = [response.destroyed, performance.now()];
  return (
    (await reply(response, status, whole)) ||
    (!hadLeft && wantedOnlyStatus(receipt.method, performance.now() - headersAt))
  );
}

/** agentpay-proxy's POST /paid-fetch. */
export async function paidFetch(api: AgentApi, input: unknown, response: ServerResponse): Promise<void> {
  const { body, bodyBase64, maxAmountUsd, dryRun, ...call } = params.parse(input);
  const names = readNames(call, response.req.headers);
  const gone = new AbortController();
  // Every response closes, and with no reason given each would make an error, stack and all.
  response.once("close", () => gone.abort(null));
  const result = await api.fetch({
    ...call,
    ...names,
    body: bodyBase64 === undefined ? body : Buffer.from(bodyBase64, "base64"),
    limits: { maxMicroUsd: toLimit(maxAmountUsd) },
    mode: dryRun ? "dry" : "pay",
    caller: "program",
    refusesRepeats: true,
    signal: gone.signal,
  });
  try {
    // An id that Purser makes up names nothing: the request names itself.
    const view = { ...fetchView(result), intentId: result.receipt.intentId ?? randomUUID() };
    if (result.response) {
      const answer = result.response;
      const settlement = CLAIM_HEADERS.map((name) => answer.headers[name]).find(Boolean);
      // A 402 that is no invoice is a refusal, which has the merchant's response too.
      const { status = 200, ...refusal } = view.denyCode === "malformed_402" ? refusalOf(result) : {};
      const whole = await withBody({ ...refusal, ...view, settlement }, answer.body, () =>
        api.saveDownload(result, answer),
      );
      if (view.replayed) response.setHeader("purser-replayed", "true").setHeader("age", String(view.ageSeconds));
      const error =
        "The answer is too large to send here, and the disk has no room for a copy. Make room, and repeat the call.";
      if (!whole) await reply(response, 507, { error, code: "disk_full", ...view });
      else if (await writeAnswer(response, status, whole, result)) return await result.handover.received();
    } else if (result.receipt.outcome === "dry_run") await reply(response, 200, view);
    else {
      const { status, ...refusal } = refusalOf(result);
      await reply(response, status, { ...refusal, ...view });
    }
  } catch (error) {
    result.handover.lost();
    throw error;
  }
  result.handover.lost();
}
