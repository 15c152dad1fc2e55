import { toBytes } from "ox/Base58";

/** The system program, which is 32 zero bytes, and the address to which tokens are sent to be burnt. */
export const NOBODYS = ["11111111111111111111111111111111", "1nc1nerator11111111111111111111111111111111"];

/** The programs that a payment calls. */
export const PROGRAMS = {
  computeBudget: "ComputeBudget111111111111111111111111111111",
  token: "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA",
  memo: "MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr",
};

/** Solana's addresses have no checksum, so all that can be asked is that this is 32 bytes in base58. */
export function isAddress(text: unknown): text is string {
  return typeof text === "string" && /^[1-9A-HJ-NP-Za-km-z]{32,44}$/.test(text) && toBytes(text).length === 32;
}
