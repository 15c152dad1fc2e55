import * as z from "zod";
import { findNetwork, TOKENS } from "../money/catalog.ts";
import {
  DEFAULT_LIFETIME_SECONDS,
  MAX_AGENT_NAME_LENGTH,
  MAX_CATALOGS,
  MIN_LIFETIME_SECONDS,
} from "../system/limits.ts";
import {
  address,
  flag,
  flagOrHosts,
  group,
  host,
  hosts,
  httpUrl,
  instant,
  listOf,
  NETWORK_MESSAGE,
  network,
  oneOf,
  payee,
  price,
  quantity,
  span,
  usd,
  whole,
  words,
} from "./fields.ts";
import { notifySchema } from "./notify.ts";

const budget = group({
  usd: usd.describe("The most that may be spent in any one span."),
  span: span.describe('Such as "5m", "24h" or "7d".'),
});

export const mandateSchema = group({
  payTo: payee.optional().describe("The only payee."),
  hosts: hosts.optional().describe("The only hosts."),
  maxPaymentUsd: usd.optional().describe("The most for one payment."),
  budget: budget.optional().describe("The most for all of this mandate's payments in a rolling span."),
  expires: instant.optional().describe("When the mandate ends."),
});

const agentSchema = group({
  dailyUsd: usd.optional().describe("The most for this agent in a UTC day, its grants included."),
  paused: flag.optional().describe("This agent pays nothing."),
});

const dontAskRule = group({
  agent: z
    .string("must be an agent's name in quotes")
    .min(1, "must be an agent's name")
    .max(MAX_AGENT_NAME_LENGTH, `may have ${MAX_AGENT_NAME_LENGTH} characters at most`)
    .describe("The agent, exactly as its receipts name it."),
  host,
  upToUsd: usd.describe("The highest price that needs no approval."),
  testOnly: flag.prefault(true).describe("The rule covers no real money."),
});

const networks = z
  .record(
    z.string(),
    group({
      rpcUrl: z
        .union([httpUrl, listOf(httpUrl).min(1)], "must be an http or https URL, or a list of them")
        .optional()
        .describe("Where to read the chain. A list is tried in order."),
    }),
    'must be an object like { "eip155:84532": {} }',
  )
  .transform((entries, context) => {
    const endpoints = new Map<string, string[]>();
    for (const [name, { rpcUrl }] of Object.entries(entries)) {
      const known = findNetwork(name);
      const message = known ? endpoints.has(known.id) && "names a network that is already listed" : NETWORK_MESSAGE;
      if (message) context.addIssue({ code: "custom", path: [name], message });
      else if (known) endpoints.set(known.id, [rpcUrl ?? known.rpcUrl].flat());
    }
    return endpoints;
  });

const token = group({
  network,
  address,
  symbol: z.string().regex(/^[\w.]{1,16}$/, "must be 1 to 16 letters or digits"),
  decimals: whole(0, 36),
  name: z.string("must be the name in the token's EIP-712 domain"),
  version: z.string('must be the version in the token\'s EIP-712 domain, in quotes, like "1"'),
  priceUsd: price.describe("What one whole token is worth."),
}).refine(
  (added) => !TOKENS.some((known) => known.network === added.network && known.address === added.address),
  "is already in Purser's catalog; remove it",
);

const onUnavailable = oneOf(["block", "proceed"]).prefault("block");

const guards = group({
  baseUrl: httpUrl.prefault("https://api.forum-labs.com").describe("The service that both guards ask."),
  trust: group({
    enabled: flag.prefault(false),
    mode: oneOf(["advisory", "enforce"]).prefault("advisory"),
    minScore: z.number("must be a number or null").nullable().prefault(null),
    blockVerdicts: words.prefault(["unreliable"]),
    blockUnrated: flag.prefault(false),
    onUnavailable,
    dailyBudgetUsd: usd.prefault(0),
  })
    .prefault({})
    .describe("Asks a third party about each URL before paying. Off unless enabled."),
  safety: group({
    enabled: flag.prefault(false),
    mode: oneOf(["advisory", "enforce"]).prefault("enforce"),
    depth: oneOf(["basic", "deep"]).prefault("basic"),
    blockVerdicts: words.prefault(["danger"]),
    blockDeployerVerdicts: words.prefault(["serial_rugger"]),
    onUnavailable,
    onDegraded: oneOf(["block", "warn", "proceed"]).prefault("block"),
    dailyBudgetUsd: usd.prefault(0),
  })
    .prefault({})
    .describe("Asks a third party about the call's tokenAddress before paying. Off unless enabled."),
});

/** Keys keep the file's names, so a rule can be named to the owner. Every amount is parsed to micro-dollars. */
export const policySchema = group({
  $schema: z.string().optional(),
  schema: oneOf(["p3f.policy.v1"]).optional(),
  mode: oneOf(["open", "allowlist"])
    .prefault("open")
    .describe('With "allowlist", only hosts in `allow` are contacted.'),
  allow: hosts.prefault([]).describe('Hosts like "api.example.com", "*.example.com" or "example.com:8443".'),
  deny: hosts.prefault([]).describe("Hosts that get no request at all. Wins over `allow`."),
  caps: group({
    perCallUsd: usd.prefault(1).describe("The most for one payment."),
    dailyUsd: usd.prefault(2).describe("The most in a UTC day."),
    perHostDailyUsd: usd.prefault(1).describe("The most for one host in a UTC day."),
    totalUsd: usd.nullable().prefault(null).describe("The most for all payments together, past and future, or null."),
    windows: listOf(budget).prefault([]).describe("Rolling limits on all spending."),
    perPayeeWindows: listOf(budget).prefault([]).describe("Rolling limits on what any one payee gets."),
  }).prefault({}),
  approval: group({
    thresholdUsd: usd.prefault(0.1).describe("A higher price needs the owner."),
    mode: oneOf(["elicit", "queue", "deny"])
      .prefault("elicit")
      .describe('"elicit" asks in the tray and waits, "queue" asks and returns at once, "deny" refuses.'),
    elicitFallback: oneOf(["deny", "queue"]).optional().describe("Accepted from payfetch's files; it has no effect."),
    preApprovedUpToUsd: usd.nullable().prefault(null).describe("Prices up to this need no approval."),
    preApprovedHosts: hosts.prefault([]).describe("Hosts whose prices need no approval."),
    dontAskAgain: listOf(dontAskRule)
      .prefault([])
      .describe("Prices that need no approval, each for one agent at one host. Every cap still binds."),
    openTray: flag.prefault(true).describe("Start the tray when a payment is waiting."),
  }).prefault({}),
  networks: networks.prefault({ "eip155:84532": {} }).describe("Where Purser may pay, by CAIP-2 id."),
  facilitators: listOf(httpUrl)
    .prefault([])
    .describe("x402 facilitators that may pay the gas for withdrawals and for a reserve's transfers, in order."),
  catalogs: listOf(httpUrl.refine((url) => !/^https?:\/\/[^/?#]*@/i.test(url), "may not hold a user name or password"))
    .max(MAX_CATALOGS, `may list ${MAX_CATALOGS} at most`)
    .prefault([])
    .describe(
      "Base URLs that serve /discovery/resources, or documents that list services. Each is downloaded daily, for find_services.",
    ),
  tokens: listOf(token)
    .refine(
      (tokens) => new Set(tokens.map((added) => added.network + added.address)).size === tokens.length,
      "lists a token twice",
    )
    .prefault([])
    .describe("Tokens to pay with, beyond Purser's catalog."),
  maxAuthorizationSeconds: whole(MIN_LIFETIME_SECONDS + 4, 86_400)
    .prefault(DEFAULT_LIFETIME_SECONDS)
    .describe("The longest that a signed payment stays spendable."),
  mandates: z
    .record(
      z.string().regex(/^[\w-]{1,64}$/),
      mandateSchema,
      "must be an object of mandates, each named with letters, digits, - and _",
    )
    .prefault({})
    .transform((entries) => new Map(Object.entries(entries)))
    .describe("Named limits. A client picks one with PURSER_MANDATE."),
  agents: z
    .record(
      z.string().min(1).max(MAX_AGENT_NAME_LENGTH),
      agentSchema,
      "must be an object of agents, each by the name that its receipts show",
    )
    .refine(
      (entries) => new Set(Object.keys(entries).map((name) => name.toLowerCase())).size === Object.keys(entries).length,
      "names an agent twice",
    )
    .prefault({})
    .transform((entries) => new Map(Object.entries(entries)))
    .describe("Limits for one agent, by its name."),
  grants: group({
    maxUsd: usd.prefault(25).describe("The most that all live grants may add up to. 0 turns them off."),
  }).prefault({}),
  requireMandate: flag.prefault(false).describe("Refuse clients that name no mandate."),
  mandateIssuers: listOf(address).prefault([]).describe("Addresses whose signed mandates are honoured."),
  autoDeny: group({ enabled: flag.prefault(true) })
    .prefault({})
    .describe("Rest or block a host that keeps taking payments and delivering nothing."),
  allowPrivateTargets: flagOrHosts
    .prefault(false)
    .describe("Contact loopback and private addresses: true, false or hosts."),
  allowInsecureHttp: flagOrHosts.prefault(false).describe("Pay over plain http beyond loopback: true, false or hosts."),
  signIn: flagOrHosts
    .prefault(false)
    .describe("Where an agent that has not paid may sign in with the wallet: true, false or hosts."),
  timeouts: group({
    callSeconds: whole(1, 3600).prefault(45).describe("How long a call waits before it says to come back."),
    responseSeconds: whole(1, 3600)
      .prefault(120)
      .describe("How long a merchant may stay silent, before its answer or during it."),
  }).prefault({}),
  content: group({
    keepDays: quantity(36_500)
      .prefault(7)
      .describe("How long a paid answer is kept. With 0 it goes once it is received."),
    maxGiB: quantity(1_000_000).prefault(2).describe("The most disk that kept answers take. The oldest go first."),
  }).prefault({}),
  keychain: group({
    stopWhenLocked: flag
      .prefault(false)
      .describe("Read the key from the keychain for each payment, so that locking the keychain stops payments."),
  }).prefault({}),
  notify: notifySchema.prefault({}).describe("Where to send waiting approvals, reached caps and the theft alarm."),
  guards: guards.prefault({}),
});

export type Policy = z.output<typeof policySchema> & { ofFleet?: true };
export type MandateLimits = z.output<typeof mandateSchema>;
export type AgentSettings = z.output<typeof agentSchema>;
export type DontAskRule = z.output<typeof dontAskRule>;
export type Budget = z.output<typeof budget>;

export function policyJsonSchema(): z.core.JSONSchema.BaseSchema {
  const schema = z.toJSONSchema(policySchema, { io: "input", target: "draft-7" });
  return { ...schema, title: "Purser policy", allowComments: true, allowTrailingCommas: true };
}

export const DEFAULT_POLICY_TEXT = `${JSON.stringify(
  {
    $schema: "./config.schema.json",
    mode: "open",
    allow: [],
    deny: [],
    caps: { perCallUsd: 1, dailyUsd: 2, perHostDailyUsd: 1, totalUsd: null },
    approval: { thresholdUsd: 0.1, mode: "elicit" },
    networks: { "eip155:84532": {} },
    allowPrivateTargets: false,
  },
  null,
  2,
)}\n`;
