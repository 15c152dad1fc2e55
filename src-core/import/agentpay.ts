import { existsSync } from "node:fs";
import type { Hex } from "viem";
import { asObject } from "../invoice/decode.ts";
import { readKeyText } from "../ipc/key-text.ts";
import { parseLine } from "../ipc/lines.ts";
import type { PolicyEdit } from "../ipc/owner-methods.ts";
import { toUsd } from "../money/usd.ts";
import { formatSpan } from "../policy/span.ts";
import { UserError } from "../system/errors.ts";
import { readText } from "../system/files.ts";
import type { Environment } from "../system/platform.ts";

export const PINNED_MANDATE = "pinned-mandate";

function whole(environment: Environment, name: string, fallback: number): number {
  const text = environment[name]?.trim() || String(fallback);
  if (!/^\d{1,15}$/.test(text)) throw new UserError(`${name} must be a whole number, as agentpay-proxy takes it.`);
  return Number(text);
}

/** agentpay-proxy's environment, with its defaults, as edits to the policy. */
export function agentpayEdits(environment: Environment): PolicyEdit[] {
  const usd = (name: string, fallback: number): number => toUsd(BigInt(whole(environment, name, fallback)));
  const span = formatSpan(whole(environment, "WINDOW_MS", 300_000));
  const budget = { usd: usd("CAP", 100_000), span };
  const hosts =
    environment.ALLOWED_HOSTS?.split(",")
      .map((host) => host.trim())
      .filter(Boolean) ?? [];
  const edits: [path: string, value: unknown][] = [
    ["caps.windows", [{ usd: usd("AGG_CAP", 200_000), span }]],
    ["caps.perPayeeWindows", [budget]],
    ["maxAuthorizationSeconds", whole(environment, "CEILING_S", 300)],
  ];
  if (environment.MAX_PAYMENT?.trim()) edits.push(["caps.perCallUsd", usd("MAX_PAYMENT", 0)]);
  if (hosts.length > 0) edits.push(["mode", "allowlist"], ["allow", hosts]);
  if (environment.MANDATE?.trim() === "1") {
    if (!environment.PIN_PAYTO) throw new UserError("MANDATE=1 needs PIN_PAYTO.");
    edits.push(
      [
        `mandates.${PINNED_MANDATE}`,
        { payTo: environment.PIN_PAYTO.trim(), maxPaymentUsd: usd("PIN_MAX", 10_000), budget },
      ],
      ["requireMandate", true],
    );
  }
  return edits.map(([path, value]) => ({ path: path.split("."), value }));
}

export function agentpayKey(environment: Environment): Hex | undefined {
  if (environment.PAYER_PK) return readKeyText(environment.PAYER_PK, "PAYER_PK");
  const path = environment.WALLET_FILE || ".agentpay-proxy-wallet.json";
  if (!existsSync(path)) {
    if (environment.WALLET_FILE) throw new UserError(`WALLET_FILE names ${path}, which does not exist.`);
    return undefined;
  }
  return readKeyText(String(asObject(parseLine(readText(path)))?.payerKey), `The payerKey in ${path}`);
}
