/** Every bound in Purser, with its reason, in a file for each topic. The reference gives the ones that users meet. */

export * from "./limits/answers.ts";
export * from "./limits/chain.ts";
export * from "./limits/content.ts";
export * from "./limits/core.ts";
export * from "./limits/finding.ts";
export * from "./limits/funding.ts";
export * from "./limits/machines.ts";
export * from "./limits/memory.ts";
export * from "./limits/notices.ts";
export * from "./limits/owner.ts";
export * from "./limits/payments.ts";
export * from "./limits/requests.ts";
export * from "./limits/reserve.ts";
export * from "./limits/statement.ts";
export * from "./limits/units.ts";
export * from "./limits/withdrawals.ts";
