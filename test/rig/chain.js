import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { PERMIT2_ADDRESS, x402ExactPermit2ProxyAddress, x402UptoPermit2ProxyAddress } from "@x402/evm";
import {
  createTestClient,
  custom,
  defineChain,
  http,
  maxUint256,
  parseEther,
  publicActions,
  walletActions,
} from "viem";
import catalog from "../../src-core/money/catalog.json" with { type: "json" };
import { loadContracts, SIGNATURE_CHECKER } from "./contracts.js";

export const FORWARDER = "0x00000000000000000000000000000000000000f0";

/** What one share of the rig's sUSDp is worth. */
export const VAULT_RATE = parseEther("1.25");

function anvilPath() {
  const [system, processor] = [process.platform, process.arch === "x64" ? "amd64" : process.arch];
  return createRequire(import.meta.url).resolve(
    `@foundry-rs/anvil-${system}-${processor}/bin/anvil${system === "win32" ? ".exe" : ""}`,
  );
}

export async function startAnvil(chainId, blockTime, more = []) {
  const mining = blockTime ? ["--block-time", String(blockTime), "--mixed-mining"] : [];
  const anvil = spawn(
    anvilPath(),
    ["--chain-id", String(chainId), "--port", "0", "--auto-impersonate", ...mining, ...more],
    {
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  const stop = () => {
    process.off("exit", stop);
    anvil.kill("SIGKILL");
  };
  process.once("exit", stop);
  for await (const line of createInterface({ input: anvil.stdout })) {
    const address = /^Listening on (\S+)/.exec(line)?.[1];
    if (!address) continue;
    setImmediate(() => anvil.stdout.resume());
    return { url: `http://${address}`, stop };
  }
  throw new Error("anvil did not start");
}

/** anvil numbers a sender's transactions itself, and gives two that arrive together the same number. */
export function oneSendAtATime(url) {
  const { request } = http(url, { retryCount: 0, timeout: 120_000 })({});
  const mined = async (hash) => {
    for (
      let tries = 0;
      tries < 3000 && !(await request({ method: "eth_getTransactionReceipt", params: [hash] }));
      tries++
    )
      await sleep(2);
    return hash;
  };
  let last = Promise.resolve();
  return {
    request(call) {
      if (call.method !== "eth_sendTransaction") return request(call);
      const sent = last.then(() => request(call)).then(mined);
      last = sent.catch(() => {});
      return sent;
    },
  };
}

/** A real EVM node with USDC's own code and stand-ins for the catalog's other tokens, Permit2 and the x402 proxies. */
export async function startChain({ chainId = 84532, blockTime = 1 } = {}) {
  const [{ url, stop }, contracts] = await Promise.all([startAnvil(chainId, blockTime), loadContracts()]);
  const known = catalog.find((network) => network.chainId === chainId);
  const chain = defineChain({
    id: chainId,
    name: known.name,
    nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 },
    rpcUrls: { default: { http: [url] } },
  });
  const client = createTestClient({
    mode: "anvil",
    chain,
    transport: custom(oneSendAtATime(url), { retryCount: 0 }),
    cacheTime: 0,
  })
    .extend(publicActions)
    .extend(walletActions);
  const [operator] = await client.getAddresses();
  const tokens = Object.fromEntries(known.tokens.map((token) => [token.symbol, token]));

  /** Sends a transaction from any address, and waits for it. */
  async function send(address, abi, functionName, args, account = operator) {
    if (account !== operator) await client.setBalance({ address: account, value: parseEther("1") });
    const hash = await client.writeContract({ address, abi, functionName, args, account, gas: 1_000_000n });
    const receipt = await client.getTransactionReceipt({ hash });
    if (receipt.status !== "success") throw new Error(`${functionName} reverted`);
    return hash;
  }
  const onToken = (token, ...call) => send(token.address, contracts.Token.abi, ...call);

  async function deployToken(token, rate = token.vault ? VAULT_RATE : 0n) {
    await client.setCode({ address: token.address, bytecode: contracts.Token.code });
    await onToken(token, "setUp", [token.name, token.version, token.decimals, rate]);
  }

  async function deployUsdc({ address, name, symbol, decimals }) {
    await client.setCode({ address, bytecode: contracts.FiatToken.code });
    const steps = {
      initialize: [name, symbol, "USD", decimals, operator, operator, operator, operator],
      initializeV2: [name],
      initializeV2_1: [operator],
      initializeV2_2: [[], symbol],
      configureMinter: [operator, maxUint256],
    };
    for (const step of Object.entries(steps)) await send(address, contracts.FiatToken.abi, ...step);
  }

  const code = {
    [SIGNATURE_CHECKER]: "SignatureChecker",
    [PERMIT2_ADDRESS]: "Permit2",
    [x402UptoPermit2ProxyAddress]: "UptoProxy",
    [x402ExactPermit2ProxyAddress]: "ExactProxy",
    [FORWARDER]: "Forwarder",
  };
  for (const [address, name] of Object.entries(code)) await client.setCode({ address, bytecode: contracts[name].code });
  // Circle's code always signs as version 2.
  for (const token of known.tokens)
    await (token.symbol === "USDC" && token.version === "2" ? deployUsdc(token) : deployToken(token));

  return {
    url,
    chainId,
    network: `eip155:${chainId}`,
    slug: known.slug,
    client,
    contracts,
    operator,
    tokens,
    send,
    onToken,
    deployToken,
    mint: (to, amount, token = tokens.USDC) => onToken(token, "mint", [to, amount]),
    balanceOf: (owner, token = tokens.USDC) =>
      client.readContract({
        address: token.address,
        abi: contracts.Token.abi,
        functionName: "balanceOf",
        args: [owner],
      }),
    /** Settles an EIP-3009 payload as a merchant would. */
    settle: ({ authorization: a, signature }, token = tokens.USDC) =>
      onToken(token, "transferWithAuthorization", [
        a.from,
        a.to,
        BigInt(a.value),
        BigInt(a.validAfter),
        BigInt(a.validBefore),
        a.nonce,
        signature,
      ]),
    /** Cancels one of the account's USDC authorizations. That lapses its payment when a test chooses, as an expiry would not. */
    async cancel(account, nonce) {
      const { name, version, address } = tokens.USDC;
      const signature = await account.signTypedData({
        domain: { name, version, chainId, verifyingContract: address },
        types: {
          CancelAuthorization: [
            { name: "authorizer", type: "address" },
            { name: "nonce", type: "bytes32" },
          ],
        },
        primaryType: "CancelAuthorization",
        message: { authorizer: account.address, nonce },
      });
      await onToken(tokens.USDC, "cancelAuthorization", [account.address, nonce, signature]);
    },
    stop,
  };
}
