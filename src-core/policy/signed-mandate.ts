import { type Hex, recoverTypedDataAddress, type TypedDataDefinition, zeroAddress } from "viem";
import * as z from "zod";
import { type Address, lowerAddress } from "../money/catalog.ts";
import { toUsd } from "../money/usd.ts";
import { SECOND } from "../system/limits.ts";
import type { MandateClaim } from "./facts.ts";
import { showHosts } from "./fields.ts";
import { type MandateLimits, mandateSchema } from "./schema.ts";

const PREFIX = "mandate.";

const count = z.number().int().nonnegative();
const hex = z.templateLiteral(["0x", z.string().regex(/^[0-9a-fA-F]+$/)]);

/** The signed fields. The zero address, an empty list and zero each mean "no limit of this kind". */
const messageSchema = z.strictObject({
  name: z.string().regex(/^[\w-]{1,64}$/),
  wallet: hex,
  payTo: hex,
  hosts: z.array(z.string()),
  maxPaymentMicroUsd: count,
  budgetMicroUsd: count,
  budgetSpanSeconds: count,
  expires: count,
});
type Message = z.infer<typeof messageSchema>;

const types = {
  Mandate: [
    { name: "name", type: "string" },
    { name: "wallet", type: "address" },
    { name: "payTo", type: "address" },
    { name: "hosts", type: "string[]" },
    { name: "maxPaymentMicroUsd", type: "uint48" },
    { name: "budgetMicroUsd", type: "uint48" },
    { name: "budgetSpanSeconds", type: "uint48" },
    { name: "expires", type: "uint48" },
  ],
} as const;

function typedData(message: Message): TypedDataDefinition {
  return { domain: { name: "Purser Mandate", version: "1" }, types, primaryType: "Mandate", message };
}

/** Makes the value of PURSER_MANDATE. Amounts in `limits` must be above zero. */
export async function signMandate(
  { name, wallet, limits }: { name: string; wallet: Address | undefined; limits: MandateLimits },
  sign: (data: TypedDataDefinition) => Promise<Hex>,
): Promise<string> {
  const message = messageSchema.parse({
    name,
    wallet: wallet ?? zeroAddress,
    payTo: limits.payTo ?? zeroAddress,
    hosts: showHosts(limits.hosts ?? []),
    maxPaymentMicroUsd: Number(limits.maxPaymentUsd ?? 0),
    budgetMicroUsd: Number(limits.budget?.usd ?? 0),
    budgetSpanSeconds: (limits.budget?.span ?? 0) / SECOND,
    expires: Math.floor((limits.expires ?? 0) / SECOND),
  });
  const signature = await sign(typedData(message));
  return PREFIX + Buffer.from(JSON.stringify({ message, signature })).toString("base64url");
}

function limitsOf(message: Message): MandateLimits {
  const hasBudget = message.budgetMicroUsd > 0 || message.budgetSpanSeconds > 0;
  return mandateSchema.parse({
    payTo: message.payTo === zeroAddress ? undefined : message.payTo,
    hosts: message.hosts.length > 0 ? message.hosts : undefined,
    maxPaymentUsd: toUsd(BigInt(message.maxPaymentMicroUsd)) || undefined,
    budget: hasBudget
      ? { usd: toUsd(BigInt(message.budgetMicroUsd)), span: `${message.budgetSpanSeconds}s` }
      : undefined,
    expires: message.expires > 0 ? new Date(message.expires * SECOND).toISOString() : undefined,
  });
}

/** Reads PURSER_MANDATE. Whether the issuer is trusted is the policy's to say, at each payment. */
export async function readMandateClaim(value: string): Promise<MandateClaim> {
  if (/^[\w-]{1,64}$/.test(value)) return { kind: "named", id: value };
  try {
    const document: unknown = JSON.parse(Buffer.from(value.slice(PREFIX.length), "base64url").toString());
    const { message, signature } = z.strictObject({ message: messageSchema, signature: hex }).parse(document);
    const issuer = lowerAddress(await recoverTypedDataAddress({ ...typedData(message), signature }));
    const wallet = message.wallet === zeroAddress ? null : lowerAddress(message.wallet);
    // The budget follows the issuer and name, so signing the same mandate again does not refill it.
    return { kind: "signed", id: `${message.name}@${issuer}`, issuer, wallet, limits: limitsOf(message) };
  } catch {
    return { kind: "unreadable", id: "unreadable" };
  }
}
