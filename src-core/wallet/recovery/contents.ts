import * as z from "zod";
import { parseLine } from "../../ipc/lines.ts";
import { UserError } from "../../system/errors.ts";

/** A released format is never changed: a new one gets a new number. */
export const RECOVERY_FORMAT = 1;

const address = z.string().regex(/^0x[0-9a-f]{40}$/);
const key = z.templateLiteral(["0x", z.string().regex(/^[0-9a-f]{64}$/)]);

const anyFormat = z.looseObject({ purserRecovery: z.number() });
const contents = z.object({
  purserRecovery: z.literal(RECOVERY_FORMAT),
  savedTs: z.number(),
  wallet: address,
  /** Null where Coinbase or an embedding program holds it. */
  key: key.nullable(),
  retired: z.array(z.object({ wallet: address, key, keptIn: z.enum(["keychain", "file"]) })),
  /** The accepted policy, with the keys in its URLs. */
  policy: z.string().nullable(),
  fleetUrl: z.string().nullable(),
  ledgerBytes: z.number(),
});

/** The first line of a recovery file once it is decrypted. The ledger's bytes follow it. */
export type Contents = z.infer<typeof contents>;

export type Keys = Pick<Contents, "wallet" | "key" | "retired">;

export const NOT_OURS = "The file opens, and is not a recovery file of Purser's.";

export function readContents(line: string): Contents {
  const { data } = anyFormat.safeParse(parseLine(line));
  if (data && data.purserRecovery > RECOVERY_FORMAT)
    throw new UserError(
      `The file was written by a newer Purser (recovery format ${data.purserRecovery}; this one reads up to ${RECOVERY_FORMAT}). Upgrade Purser.`,
    );
  const parsed = contents.safeParse(data);
  if (!parsed.success) throw new UserError(NOT_OURS);
  return parsed.data;
}
