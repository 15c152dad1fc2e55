import type { Command } from "commander";
import { UserError } from "../system/errors.ts";
import { warn } from "./output.ts";

interface Options {
  keyFile: string;
  name: string;
  wallet?: string;
  payTo?: string;
  host?: string[];
  maxPaymentUsd?: string;
  budgetUsd?: string;
  span?: string;
  expires?: string;
}

const FLAGS: Readonly<Record<string, string>> = {
  payTo: "--pay-to",
  hosts: "--host",
  maxPaymentUsd: "--max-payment-usd",
  usd: "--budget-usd",
  span: "--span",
  expires: "--expires",
  wallet: "--wallet",
};

async function sign({ keyFile, name, host: hosts, budgetUsd: usd, span, ...sameNamed }: Options): Promise<void> {
  const [{ mandateSchema }, { address }, { issueMandate }] = await Promise.all([
    import("../policy/schema.ts"),
    import("../policy/fields.ts"),
    import("../wallet/issuer.ts"),
  ]);
  if (!/^[\w-]{1,64}$/.test(name)) throw new UserError("--name is up to 64 letters, digits, - and _.");
  const parsed = mandateSchema
    .extend({ wallet: address.optional() })
    .safeParse({ ...sameNamed, hosts, budget: (usd ?? span) && { usd, span } });
  if (!parsed.success)
    throw new UserError(
      parsed.error.issues
        .map(({ path, message }) => `${path.map((key) => FLAGS[String(key)]).find(Boolean)} ${message}.`)
        .join("\n"),
    );
  const { wallet, ...limits } = parsed.data;
  if (limits.payTo && !address.safeParse(limits.payTo).success)
    throw new UserError("A signed mandate cannot name a Solana payee. Put this mandate in the policy, or use --host.");
  // In the signed form zero means "no limit", the opposite of what it would seem to say.
  if (limits.maxPaymentUsd === 0n || limits.budget?.usd === 0n || (limits.expires ?? Infinity) <= Date.now())
    throw new UserError("Amounts must be above zero, and --expires must lie ahead.");
  const { signed, issuer } = await issueMandate(keyFile, { name, wallet, limits });
  console.log(signed);
  warn(`Set that as PURSER_MANDATE. It is honoured where the policy's mandateIssuers lists ${issuer}`);
}

export function addMandate(program: Command): void {
  program
    .command("mandate")
    .description("make signed mandates")
    .command("sign")
    .description("print a mandate, signed with an issuer's key")
    .requiredOption("--key-file <file>", "the issuer's key; never the paying wallet's")
    .requiredOption("--name <name>", "names the mandate and its budget")
    .option("--wallet <address>", "the only wallet that may use it")
    .option("--pay-to <address>", "the only payee")
    .option("--host <host...>", "the only hosts")
    .option("--max-payment-usd <dollars>", "the most for one payment")
    .option("--budget-usd <dollars>", "the most in any --span")
    .option("--span <span>", "like 24h")
    .option("--expires <time>", "like 2027-06-30")
    .addHelpText(
      "after",
      "\nExample:\n  purser mandate sign --key-file issuer.key --name research --budget-usd 5 --span 7d --expires 2027-06-30",
    )
    .action(sign);
}
