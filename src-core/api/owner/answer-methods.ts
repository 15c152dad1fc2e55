import * as z from "zod";
import type { AnswerMethods } from "../../ipc/owner-methods.ts";
import { grantTermsInput } from "../../owner/grant-terms.ts";
import { Granting } from "../../owner/granting.ts";
import { MAX_AGENT_NAME_LENGTH, MAX_REASON_LENGTH } from "../../system/limits.ts";
import type { Core } from "../core.ts";
import { approveAll } from "./approve-many.ts";

const id = z.strictObject({ id: z.string() });
const note = z.string().max(MAX_REASON_LENGTH).optional();
const shown = z.strictObject({ payments: z.array(id.extend({ digest: z.string() })).min(1) });
const terms = z.strictObject(grantTermsInput);

/** The owner's answers, to payments and to requests for a budget. They are in the trays' tables and in no other. */
export function answerMethods(core: Core): AnswerMethods {
  const { approvals } = core;
  const granting = new Granting(core);
  const deny = (one: string, words = ""): boolean =>
    approvals.resolve(one, "deny", words.trim() || null) || granting.deny(one, words.trim() || null);
  return {
    resolve(params) {
      const answer = id.extend({ verdict: z.enum(["approve", "deny"]), note }).parse(params);
      return answer.verdict === "deny" ? deny(answer.id, answer.note) : approvals.resolve(answer.id, "approve");
    },
    approveAll: (params) => approveAll(core, shown.parse(params).payments),
    denyAll(params) {
      const answer = z.strictObject({ ids: z.array(z.string()), note }).parse(params);
      for (const one of answer.ids) deny(one, answer.note);
    },
    denyAndBlock: (params) => core.controls.denyAndBlock(id.parse(params).id),
    undoDenial: (params) => approvals.undoDenial(id.parse(params).id) || granting.undoDenial(params.id),
    async withdrawApproval(params) {
      const wasUnused = approvals.withdraw(id.parse(params).id);
      // A power cut must not bring back what the owner was told is withdrawn.
      await core.ledger.durable();
      return wasUnused;
    },
    approveWithMore(params) {
      const answer = id.extend({ usd: grantTermsInput.usd, minutes: grantTermsInput.minutes }).parse(params);
      return granting.approveWithMore(answer.id, answer.usd, answer.minutes);
    },
    approveGrant(params) {
      const answer = id.extend({ terms }).parse(params);
      return granting.approve(answer.id, answer.terms);
    },
    giveGrant(params) {
      const answer = z
        .strictObject({ agent: z.string().min(1).max(MAX_AGENT_NAME_LENGTH), testOnly: z.boolean(), terms })
        .parse(params);
      return granting.give(answer.agent, answer.testOnly, answer.terms);
    },
    endGrant: (params) => granting.end(id.parse(params).id),
  };
}
