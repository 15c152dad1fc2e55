import type {
  BudgetForm,
  DontAskForm,
  NetworkView,
  PolicyEdit,
  PolicyForm,
} from "../../../src-core/ipc/owner-methods.ts";
import { isPublicCatalog } from "../../../src-core/system/public-catalog.ts";
import { editsBetween, type Limits, limitsOf, limitValues, readUsd, showUsd } from "../../shared/limits-form.tsx";

/** The forms hold what was typed. Only on saving does it become policy, which the core then checks. */

export interface WindowDraft {
  key: string;
  scope: "windows" | "perPayeeWindows";
  usd: string;
  span: string;
}

export type MandateDraft = Record<
  "key" | "name" | "payTo" | "hosts" | "maxPaymentUsd" | "usd" | "span" | "expires",
  string
>;

export interface Draft extends Limits {
  grantsMaxUsd: string;
  signIn: { where: "none" | "some" | "any"; hosts: string };
  catalogs: { public: string[]; others: string };
  keepDays: string;
  maxGiB: string;
  notifyUrl: string;
  notifyFormat: PolicyForm["notify"]["format"];
  notifyToken: string;
  notifyMachine: string;
  approvalMode: PolicyForm["approval"]["mode"];
  windows: WindowDraft[];
  mode: PolicyForm["mode"];
  allow: string;
  deny: string;
  preApprovedHosts: string;
  dontAskAgain: DontAskForm[];
  /** Each enabled network's endpoints. */
  networks: Record<string, string>;
  mandates: MandateDraft[];
  requireMandate: boolean;
}

/** The span of the rolling limit that has a field of its own, and that limit's key. */
export const MONTH = "30d";

const SCOPES = ["windows", "perPayeeWindows"] as const;

export function draftOf(policy: PolicyForm): Draft {
  const { caps, approval, mode, requireMandate, signIn, content, notify } = policy;
  const month = caps.windows.find(({ span }) => span === MONTH);
  return {
    ...limitsOf(policy),
    grantsMaxUsd: showUsd(policy.grants.maxUsd),
    signIn: Array.isArray(signIn)
      ? { where: "some", hosts: signIn.join("\n") }
      : { where: signIn ? "any" : "none", hosts: "" },
    catalogs: {
      public: policy.catalogs.filter(isPublicCatalog),
      others: policy.catalogs.filter((url) => !isPublicCatalog(url)).join("\n"),
    },
    keepDays: String(content.keepDays),
    maxGiB: String(content.maxGiB),
    notifyUrl: notify.url ?? "",
    notifyFormat: notify.format,
    notifyToken: notify.token ?? "",
    notifyMachine: notify.machine ?? "",
    approvalMode: approval.mode,
    windows: SCOPES.flatMap((scope) =>
      caps[scope].map((budget, index) => ({
        key: budget === month ? MONTH : scope + index,
        scope,
        usd: showUsd(budget.usd),
        span: budget.span,
      })),
    ),
    mode,
    allow: policy.allow.join("\n"),
    deny: policy.deny.join("\n"),
    preApprovedHosts: approval.preApprovedHosts.join("\n"),
    dontAskAgain: approval.dontAskAgain,
    networks: Object.fromEntries(Object.entries(policy.networks).map(([id, { rpcUrl }]) => [id, rpcUrl.join(" ")])),
    mandates: Object.entries(policy.mandates).map(
      ([name, { payTo = "", hosts, maxPaymentUsd, budget, expires = "" }]) => ({
        key: name,
        name,
        payTo,
        // An empty list allows no host, and an empty field allows any.
        hosts: hosts ? hosts.join(" ") || "none.invalid" : "",
        maxPaymentUsd: showUsd(maxPaymentUsd),
        usd: showUsd(budget?.usd),
        span: budget?.span ?? "",
        expires: expires.replace("T00:00:00.000Z", ""),
      }),
    ),
    requireMandate,
  };
}

function entries(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

function budgetValue({ usd, span }: { usd: string; span: string }): Record<keyof BudgetForm, unknown> {
  return { usd: readUsd(usd), span };
}

function networkValues(networks: Draft["networks"], catalog: NetworkView[]): object {
  const value = ([id, text]: [string, string]): [string, object] => {
    const urls = text.split(/\s+/).filter(Boolean);
    const isDefault = urls.length === 0 || urls.join() === catalog.find((network) => network.id === id)?.defaultRpcUrl;
    return [`networks.${id}`, isDefault ? {} : { rpcUrl: urls.length === 1 ? urls[0] : urls }];
  };
  return Object.fromEntries(Object.entries(networks).map(value));
}

function mandateValue(mandate: MandateDraft): [string, object] {
  const { name, payTo, hosts, maxPaymentUsd, usd, span, expires } = mandate;
  const given = <T>(text: string, value: T): T | undefined => (text.trim() === "" ? undefined : value);
  return [
    `mandates.${name.trim()}`,
    {
      payTo: given(payTo, payTo.trim()),
      hosts: given(hosts, entries(hosts)),
      maxPaymentUsd: given(maxPaymentUsd, readUsd(maxPaymentUsd)),
      budget: given(usd + span, budgetValue(mandate)),
      expires: given(expires, expires.trim()),
    },
  ];
}

function valuesOf(draft: Draft, catalog: NetworkView[]): Record<string, unknown> {
  return {
    ...limitValues(draft),
    "grants.maxUsd": readUsd(draft.grantsMaxUsd),
    signIn: draft.signIn.where === "some" ? entries(draft.signIn.hosts) : draft.signIn.where === "any",
    catalogs: [...draft.catalogs.public, ...draft.catalogs.others.split(/\s+/).filter(Boolean)],
    "content.keepDays": readUsd(draft.keepDays),
    "content.maxGiB": readUsd(draft.maxGiB),
    "notify.url": draft.notifyUrl.trim() || null,
    "notify.format": draft.notifyFormat,
    "notify.token": draft.notifyToken.trim() || null,
    "notify.machine": draft.notifyMachine.trim() || null,
    ...Object.fromEntries(
      SCOPES.map((scope) => [
        `caps.${scope}`,
        draft.windows.filter((window) => window.scope === scope).map(budgetValue),
      ]),
    ),
    "approval.mode": draft.approvalMode,
    "approval.preApprovedHosts": entries(draft.preApprovedHosts),
    "approval.dontAskAgain": draft.dontAskAgain,
    mode: draft.mode,
    allow: entries(draft.allow),
    deny: entries(draft.deny),
    ...networkValues(draft.networks, catalog),
    ...Object.fromEntries(draft.mandates.map(mandateValue)),
    requireMandate: draft.requireMandate,
  };
}

export function editsOf(draft: Draft, policy: PolicyForm, catalog: NetworkView[]): PolicyEdit[] {
  return editsBetween(policy, valuesOf(draftOf(policy), catalog), valuesOf(draft, catalog));
}

/** The core cannot see these, because a mandate's name is a key. */
export function checkMandateNames({ mandates }: Draft): void {
  const names = mandates.map(({ name }) => name.trim());
  if (names.some((name) => !/^[\w-]{1,64}$/.test(name)))
    throw new Error("Name each mandate, with letters, digits, - and _.");
  if (new Set(names).size < names.length) throw new Error("Two mandates have the same name.");
}
