import * as fc from "fast-check";
import { toHex } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { expect, test } from "vitest";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { schemeOf } from "../../src-core/rails/evm/schemes.ts";
import { localSigner } from "../../src-core/wallet/local-signer.ts";

const hex = (size, max = 2n ** BigInt(8 * size) - 1n) => fc.bigInt(1n, max).map((value) => toHex(value, { size }));

const payment = fc.record({
  key: hex(32, 2n ** 255n),
  offer: fc.record({
    scheme: fc.constantFrom("exact", "upto"),
    transfer: fc.constantFrom("eip3009", "permit2"),
    token: fc.oneof(
      fc.constantFrom(...TOKENS.filter(({ network }) => network.startsWith("eip155:"))),
      fc.string({ unit: "grapheme", maxLength: 2 }).map((version) => ({ ...TOKENS[0], version })),
    ),
    amountAtomic: fc.bigInt(0n, 2n ** 256n - 1n),
    payTo: hex(20),
    detail: fc.record({ facilitator: hex(20) }),
    wire: fc.constant({ format: "x402v2" }),
  }),
  terms: fc.record({
    nonce: hex(32),
    validAfter: fc.nat(),
    validBefore: fc.nat(),
    detail: fc.record({ permitNonce: fc.nat().map(String) }, { requiredKeys: [] }),
  }),
});

test("every scheme is signed byte for byte as a viem account signs it", async () => {
  const agrees = fc.asyncProperty(payment, async ({ key, offer, terms }) => {
    const [signer, account] = [await localSigner(key), privateKeyToAccount(key)];
    expect(signer.address).toBe(account.address.toLowerCase());
    const build = (sign) => schemeOf(offer).build(offer, { ...terms, payer: signer.address }, sign);
    expect(await build(signer.sign)).toEqual(await build(account.signTypedData));
  });
  await fc.assert(agrees, { seed: 402, numRuns: 300 });
});
