import { DEFAULT_ASSETS, PERMIT2_ADDRESS, x402ExactPermit2ProxyAddress, x402UptoPermit2ProxyAddress } from "@x402/evm";
import { SOLANA_DEVNET_CAIP2, SOLANA_MAINNET_CAIP2 } from "@x402/svm";
import * as fc from "fast-check";
import * as chains from "viem/chains";
import { expect, test } from "vitest";
import { NETWORKS, TOKENS } from "../../src-core/money/catalog.ts";
import { formatUsd, toMicroUsd, valueInMicroUsd } from "../../src-core/money/usd.ts";
import { PERMIT2, PERMIT2_PROXIES } from "../../src-core/rails/evm/contracts.ts";

test("the catalog has every USDC of the official package, as it has it", () => {
  const official = Object.entries(DEFAULT_ASSETS).flatMap(([network, assets]) =>
    assets
      .filter(({ symbol }) => symbol === "USDC")
      .map(({ asset, name, version, decimals }) =>
        expect.objectContaining({ network, address: asset.toLowerCase(), name, version, decimals }),
      ),
  );
  expect(official.length).toBeGreaterThan(10);
  expect(TOKENS).toEqual(expect.arrayContaining(official));
  expect([PERMIT2, PERMIT2_PROXIES.exact, PERMIT2_PROXIES.upto]).toEqual(
    [PERMIT2_ADDRESS, x402ExactPermit2ProxyAddress, x402UptoPermit2ProxyAddress].map((address) =>
      address.toLowerCase(),
    ),
  );
});

test("no real network is marked as a test network", () => {
  const onSolana = NETWORKS.filter(({ rail }) => rail === "solana");
  expect(Object.fromEntries(onSolana.map(({ id, test }) => [id, test]))).toEqual({
    [SOLANA_MAINNET_CAIP2]: false,
    [SOLANA_DEVNET_CAIP2]: true,
  });
  for (const { chainId, test: isTest, name } of NETWORKS.filter((one) => !onSolana.includes(one))) {
    expect([name, isTest]).toEqual([
      name,
      Object.values(chains)
        .filter(({ id }) => id === chainId)
        .every(({ testnet }) => testnet),
    ]);
  }
});

test("dollars become whole micro-dollars exactly, and rounding never favours the spender", () => {
  fc.assert(
    fc.property(
      fc.bigInt({ min: 0n, max: 10n ** 15n }),
      (micro) => toMicroUsd(Number(formatUsd(micro).replace(/[$,]/g, ""))) === micro,
    ),
    { seed: 1, numRuns: 5000 },
  );
  expect([
    toMicroUsd(0.0000019),
    toMicroUsd(0.1 + 0.2),
    valueInMicroUsd(1n, 18, 1_000_000n),
    valueInMicroUsd(10n ** 18n, 18, 1_000_000n),
  ]).toEqual([1n, 300_000n, 1n, 1_000_000n]);
});
