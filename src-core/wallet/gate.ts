import { type Hex, keccak256, type TypedDataDefinition } from "viem";
import type { SignInMessage } from "../invoice/sign-in.ts";
import type { ZeroTerms } from "../invoice/zero-invoice.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Address } from "../money/catalog.ts";
import type { Clock } from "../system/clock.ts";
import { SECOND, SIGN_TIMEOUT_MS } from "../system/limits.ts";
import { allowPayment } from "./allow/payment.ts";
import { allowReport } from "./allow/report.ts";
import { allowReserve, type ReservePart } from "./allow/reserve.ts";
import { allowSignIn } from "./allow/sign-in.ts";
import { allowWithdrawal } from "./allow/withdrawal.ts";
import { decodeEvmTransaction } from "./decode/evm-transaction.ts";
import { decodeSignInText } from "./decode/sign-in-text.ts";
import { decodeSolanaMessage } from "./decode/solana-message.ts";
import { decodeTempoTransaction } from "./decode/tempo-transaction.ts";
import { decodeTypedData } from "./decode/typed-data.ts";
import { type Allowed, assertAllowed, type Effect } from "./effect.ts";
import type { Key } from "./key.ts";
import type { SignAny, SignEnvelope, Signer, SignMessage, SignTransaction } from "./signer.ts";
import { within } from "./within.ts";

/** Why the key is used, and where the ledger has it. Only a payment, a withdrawal and a reserve's transfer may move money. */
export type Purpose =
  | { kind: "payment" | "withdrawal"; id: string }
  | { kind: "reserve"; part: ReservePart }
  | { kind: "sign-in"; seq: number; message: SignInMessage | ZeroTerms }
  | { kind: "report"; receiptId: string };

/** Throws if this core may no longer use the key for that. */
type Check = (purpose: Purpose["kind"]) => void;

const sealed = new WeakMap<Signer, { key: Key; check: Check }>();

/** Puts a key behind the gate. */
export function seal(key: Key, check: Check = () => {}): Signer {
  const { address, signText, signTransaction, signMessage, second } = key;
  const signer = Object.freeze({
    address,
    signsText: signText !== undefined,
    signsTransactions: (signTransaction ?? signMessage) !== undefined,
    second: second && seal(second, check),
  });
  sealed.set(signer, { key, check });
  return signer;
}

type Signable = TypedDataDefinition | string | Parameters<SignTransaction | SignMessage | SignEnvelope>[0];

function allowedFor(purpose: Purpose, ledger: Ledger, account: Address): Allowed[] {
  switch (purpose.kind) {
    case "payment":
      return allowPayment(ledger, purpose.id, account);
    case "withdrawal":
      return allowWithdrawal(ledger, purpose.id, account);
    case "reserve":
      return allowReserve(ledger, purpose.part, account);
    case "sign-in":
      return allowSignIn(ledger, purpose.seq, purpose.message, account);
    case "report":
      return allowReport(ledger, purpose.receiptId, account);
  }
}

/** What a signature would do, and the call that makes it. A key may have none for this form. */
function decode(what: Signable, key: Key): [Effect, (() => Promise<Hex>) | undefined] {
  const { sign, signText, signTransaction, signHash, signMessage } = key;
  if (typeof what === "string") return [decodeSignInText(what), signText && (() => signText(what))];
  if ("types" in what) return [decodeTypedData(what), () => sign(what)];
  if ("transaction" in what)
    return [decodeEvmTransaction(what.transaction), signTransaction && (() => signTransaction(what))];
  if ("envelope" in what) {
    if (!signHash) throw new Error("its account has no `sign`, which Tempo needs");
    return [decodeTempoTransaction(what.envelope), () => signHash(keccak256(what.envelope))];
  }
  return [decodeSolanaMessage(what.message), signMessage && (() => signMessage(what))];
}

/**
 * The one way to the key. It reads for itself what it is given, and signs only what the ledger holds for this purpose.
 * A remote signer that does not answer in time has failed.
 */
export function signFor(
  purpose: Purpose,
  signer: Signer,
  { ledger, clock }: { ledger: Ledger; clock: Clock },
): SignAny {
  return async (what: Signable) => {
    const behind = sealed.get(signer);
    if (!behind) throw new Error("This signer is not one of the wallet's");
    const { key, check } = behind;
    check(purpose.kind);
    // A copy, so that what is signed is what was read, whatever its caller does meanwhile.
    const [effect, sign] = decode(structuredClone(what), key);
    assertAllowed(effect, allowedFor(purpose, ledger, key.address));
    if (!sign) throw new Error(`This account signs no ${effect.form}`);
    const late = (): Error => new Error(`it took over ${SIGN_TIMEOUT_MS / SECOND} s`);
    const signature = await within(clock, SIGN_TIMEOUT_MS, sign(), late);
    // A remote signer takes a while.
    check(purpose.kind);
    return signature;
  };
}
