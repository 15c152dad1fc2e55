import { createHash, randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import * as kit from "@solana/kit";
import * as token from "@solana-program/token";
import { listen } from "./listen.js";
import { needs } from "./needs.js";

const CLUSTERS = {
  "solana-devnet": {
    genesisHash: "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG",
    mint: "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU",
  },
  solana: {
    genesisHash: "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d",
    mint: "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
  },
};
const CLOCK = "SysvarC1ock11111111111111111111111111111111";
const BLOCKHASH_LIFE = 150;
/** Leaders skip slots, so a slot's number is well above its block's height. Code that mixes them up fails here too. */
const SKIPPED_SLOTS = 1_000_000;

const base58 = (bytes) => kit.getBase58Decoder().decode(bytes);
const sha256 = (data) => createHash("sha256").update(data).digest();
const decode = (base64) => kit.getTransactionDecoder().decode(Buffer.from(base64, "base64"));
const messageOf = ({ messageBytes }) => kit.getCompiledTransactionMessageDecoder().decode(messageBytes);

/** As much of the `jsonParsed` form as MPP's server reads. */
function parsed(wire) {
  const { staticAccounts, instructions } = messageOf(decode(wire));
  function parse({ programAddressIndex, accountIndices = [], data = [] }) {
    const [programId, bytes] = [staticAccounts[programAddressIndex], Buffer.from(data)];
    const named = (...names) => Object.fromEntries(names.map((name, at) => [name, staticAccounts[accountIndices[at]]]));
    if (programId.startsWith("Memo")) return { programId, parsed: String(bytes) };
    if (programId === token.ASSOCIATED_TOKEN_PROGRAM_ADDRESS) {
      const info = named("source", "account", "wallet", "mint", "systemProgram", "tokenProgram");
      return { programId, parsed: { type: "createIdempotent", info } };
    }
    if (programId !== token.TOKEN_PROGRAM_ADDRESS || bytes[0] !== 12) return { programId };
    const tokenAmount = { amount: String(bytes.readBigUInt64LE(1)) };
    const info = { ...named("source", "mint", "destination", "authority"), tokenAmount };
    return { programId, parsed: { type: "transferChecked", info } };
  }
  return { message: { instructions: instructions.map(parse) } };
}

export const randomSolanaAddress = () => base58(randomBytes(32));

/**
 * Solana's own runtime and token programs, behind a JSON-RPC server. Blocks, blockhashes, finality and the history of
 * addresses are modelled here. A block comes every `blockMs`, and is final `finality` blocks later.
 */
export async function startSolanaChain({ slug = "solana-devnet", blockMs = 400, finality = 1 } = {}) {
  needs("solana");
  const { genesisHash, mint } = CLUSTERS[slug];
  // Not at the top, so that a file with other tests too still loads on Windows.
  const { FailedTransactionMetadata, LiteSVM } = await import("litesvm");
  const svm = new LiteSVM().withBlockhashCheck(false).withTransactionHistory(0n);
  const operator = await kit.generateKeyPairSigner();
  const [startedAt, blockhashes, landed, versions] = [Date.now(), new Map(), [], new Map()];
  let skipped = 1000;

  const heightAt = (commitment = "finalized") =>
    Math.floor((Date.now() - startedAt) / blockMs) + skipped - (commitment === "finalized" ? chain.finality : 0);
  const slotAt = (commitment) => heightAt(commitment) + SKIPPED_SLOTS;
  const seconds = () => Math.floor(Date.now() / 1000);
  const accountOf = (address) => (svm.getAccount(address).exists ? svm.getAccount(address) : null);
  const tokenAccountOf = async (owner) =>
    (await token.findAssociatedTokenPda({ owner, mint, tokenProgram: token.TOKEN_PROGRAM_ADDRESS }))[0];

  function latestBlockhash(commitment = "confirmed") {
    const height = heightAt(commitment);
    const blockhash = base58(sha256(`${startedAt} ${height}`));
    blockhashes.set(blockhash, height + BLOCKHASH_LIFE);
    return { blockhash, lastValidBlockHeight: height + BLOCKHASH_LIFE };
  }

  /** A reader at an earlier slot gets the account as it then was. */
  const accountAt = (address, slot) => {
    const later = versions.get(address)?.find(({ until }) => until > slot);
    return later ? later.account : accountOf(address);
  };

  function tokenBalances(addresses) {
    return addresses.flatMap((address, accountIndex) => {
      const account = accountOf(address);
      if (account?.programAddress !== token.TOKEN_PROGRAM_ADDRESS || account.data.length !== 165) return [];
      const { mint, owner, amount } = token.getTokenDecoder().decode(account.data);
      return { accountIndex, mint, owner, uiTokenAmount: { amount: String(amount), decimals: 6 } };
    });
  }

  /** Why no leader would take a transaction. */
  function whyDropped(transaction) {
    if (!(blockhashes.get(messageOf(transaction).lifetimeToken) >= heightAt("confirmed"))) return "BlockhashNotFound";
    const bytes = Buffer.from(transaction.messageBytes);
    return landed.some(({ message }) => message.equals(bytes)) ? "AlreadyProcessed" : null;
  }

  function simulate(transaction) {
    const signatures = Object.entries(transaction.signatures).map(([key, one]) => [key, one ?? new Uint8Array(64)]);
    const result = svm
      .withSigverify(false)
      .simulateTransaction({ ...transaction, signatures: Object.fromEntries(signatures) });
    svm.withSigverify(true);
    return whyDropped(transaction) ?? (result instanceof FailedTransactionMetadata ? result.toString() : null);
  }

  /** Puts a transaction in a block of its own. One that fails after its fee is taken lands too, with its error. */
  function execute(transaction) {
    const signature = kit.getSignatureFromTransaction(transaction);
    const dropped = whyDropped(transaction);
    if (dropped) return { signature, err: dropped };
    const addresses = messageOf(transaction).staticAccounts;
    const [before, preTokenBalances] = [addresses.map(accountOf), tokenBalances(addresses)];
    const result = svm.sendTransaction(transaction);
    const err = result instanceof FailedTransactionMetadata ? result.toString() : null;
    if (err && svm.getBalance(addresses[0]) === (before[0]?.lamports ?? null)) return { signature, err };
    skipped++;
    const slot = slotAt("confirmed");
    for (const [index, address] of addresses.entries())
      versions.set(address, [...(versions.get(address) ?? []), { until: slot, account: before[index] }]);
    landed.push({
      signature,
      slot,
      blockTime: seconds(),
      addresses,
      message: Buffer.from(transaction.messageBytes),
      wire: kit.getBase64EncodedWireTransaction(transaction),
      meta: { err, preTokenBalances, postTokenBalances: tokenBalances(addresses) },
    });
    return { signature, err };
  }

  function mustExecute(transaction) {
    const { signature, err } = execute(transaction);
    if (err) throw new Error(err);
    return signature;
  }

  function showAccount(address, { commitment } = {}) {
    const slot = slotAt(commitment);
    const account = accountAt(address, slot);
    if (!account) return null;
    const data = Buffer.from(account.data);
    if (address === CLOCK) {
      data.writeBigUInt64LE(BigInt(slot), 0);
      data.writeBigInt64LE(BigInt(seconds()), 32);
    }
    const { programAddress: owner, executable, lamports } = account;
    return {
      data: [data.toString("base64"), "base64"],
      owner,
      executable,
      lamports: Number(lamports),
      space: data.length,
    };
  }

  const inContext = ({ commitment } = {}, value) => ({ context: { slot: slotAt(commitment) }, value });
  const visible = ({ commitment } = {}) =>
    landed.filter(({ slot }) => slot <= slotAt(commitment) && slot >= chain.firstSlot);
  const statusOf = ({ slot, meta: { err } }) => ({
    slot,
    err,
    confirmationStatus: slot <= slotAt("finalized") ? "finalized" : "confirmed",
  });

  const methods = {
    getGenesisHash: () => genesisHash,
    getFirstAvailableBlock: () => chain.firstSlot,
    getSlot: (config) => slotAt(config?.commitment),
    getEpochInfo: (config) => ({ absoluteSlot: slotAt(config?.commitment), blockHeight: heightAt(config?.commitment) }),
    getLatestBlockhash: (config) => inContext(config, latestBlockhash(config?.commitment ?? "finalized")),
    getMinimumBalanceForRentExemption: (size) => Number(svm.minimumBalanceForRentExemption(BigInt(size))),
    getAccountInfo: (address, config) => inContext(config, showAccount(address, config)),
    getMultipleAccounts: (addresses, config) =>
      inContext(
        config,
        addresses.map((address) => showAccount(address, config)),
      ),
    getSignatureStatuses: (signatures) =>
      inContext(
        { commitment: "confirmed" },
        signatures.map((signature) => landed.filter((one) => one.signature === signature).map(statusOf)[0] ?? null),
      ),
    getSignaturesForAddress(address, config = {}) {
      const all = visible(config).filter(({ addresses }) => addresses.includes(address));
      const end = config.before ? all.findIndex(({ signature }) => signature === config.before) : all.length;
      const newestFirst = all.slice(0, Math.max(end, 0)).reverse();
      return newestFirst
        .slice(0, config.limit ?? 1000)
        .map((one) => ({ signature: one.signature, blockTime: one.blockTime, ...statusOf(one) }));
    },
    getTransaction(signature, config) {
      const found = visible(config).find((one) => one.signature === signature);
      if (!found) return null;
      const transaction = config?.encoding === "jsonParsed" ? parsed(found.wire) : [found.wire, "base64"];
      return { slot: found.slot, blockTime: found.blockTime, meta: found.meta, transaction };
    },
    simulateTransaction: (wire) => inContext({ commitment: "confirmed" }, { err: simulate(decode(wire)), logs: [] }),
    sendTransaction(wire, config) {
      const err = config?.skipPreflight ? null : simulate(decode(wire));
      if (err) throw new Error(`Transaction simulation failed: ${err}`);
      return execute(decode(wire)).signature;
    },
  };

  const server = createServer(async (request, response) => {
    const { id, method, params = [] } = await json(request).catch(() => ({}));
    const answer = (body) =>
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
    chain.requests.push({ method, params });
    if (chain.isDown) return response.writeHead(503).end();
    if (chain.isLimited?.(method)) return response.writeHead(429, { "retry-after": "10" }).end();
    try {
      const config = params.at(-1);
      if (config?.minContextSlot > slotAt(config?.commitment)) throw new Error("Minimum context slot not reached");
      const handle = chain.overrides[method] ?? ((honest) => honest());
      answer({ result: await handle(() => methods[method](...params), ...params) });
    } catch (error) {
      answer({ error: { code: -32002, message: error.message } });
    }
  });

  /** Signs and lands instructions, with the operator paying the fee. */
  async function send(instructions) {
    const { blockhash, lastValidBlockHeight } = latestBlockhash();
    const lifetime = { blockhash, lastValidBlockHeight: BigInt(lastValidBlockHeight) };
    const unique = {
      programAddress: "MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr",
      data: Buffer.from(randomBytes(8).toString("hex")),
    };
    const message = kit.pipe(
      kit.createTransactionMessage({ version: 0 }),
      (draft) => kit.setTransactionMessageFeePayerSigner(operator, draft),
      (draft) => kit.setTransactionMessageLifetimeUsingBlockhash(lifetime, draft),
      (draft) => kit.appendTransactionMessageInstructions([...instructions, unique], draft),
    );
    const signature = mustExecute(await kit.signTransactionMessageWithSigners(message));
    chain.skip(chain.finality);
    return signature;
  }
  const open = (owner) => token.getCreateAssociatedTokenIdempotentInstructionAsync({ payer: operator, owner, mint });

  const chain = {
    ...(await listen(server)),
    network: `solana:${genesisHash.slice(0, 32)}`,
    slug,
    tokens: { USDC: { address: mint, symbol: "USDC", decimals: 6 } },
    /** The mint's authority, and the fee payer of the facilitator and of `settle`. */
    operator,
    finality,
    /** Every transaction in a block, and every request to the endpoint, oldest first. */
    landed,
    requests: [],
    isDown: false,
    /** The endpoint has pruned the history before this slot. */
    firstSlot: 0,
    /** By method: a function of the honest answer's thunk and the parameters, which answers in its place. */
    overrides: {},
    slot: () => slotAt("confirmed"),
    /** Makes blocks at once. Their time stays the clock's. */
    skip(blocks) {
      skipped += blocks;
    },
    /** Ends every blockhash given so far, and makes that final. */
    expire: () => chain.skip(BLOCKHASH_LIFE + chain.finality + 10),
    tokenAccountOf,
    send,
    /** Also opens the token account, without which nobody can be paid. */
    mint: async (owner, amount) =>
      send([
        await open(owner),
        token.getMintToInstruction({ mint, token: await tokenAccountOf(owner), mintAuthority: operator, amount }),
      ]),
    /** A new wallet that can be paid. */
    async payee() {
      const { address } = await kit.generateKeyPairSigner();
      await chain.mint(address, 0n);
      return address;
    },
    /** Moves USDC with its owner's key, as a thief would. `seed` is the key's 32 bytes. */
    async transfer(seed, to, amount) {
      const authority = await kit.createKeyPairSignerFromPrivateKeyBytes(seed);
      const [source, destination] = await Promise.all([authority.address, to].map(tokenAccountOf));
      return send([await open(to), token.getTransferInstruction({ source, destination, authority, amount })]);
    },
    async balanceOf(owner) {
      const account = accountOf(await tokenAccountOf(owner));
      return account ? token.getTokenDecoder().decode(account.data).amount : 0n;
    },
    airdrop: (address, lamports) => void svm.airdrop(address, lamports),
    lamportsOf: (address) => svm.getBalance(address) ?? 0n,
    /** Settles an x402 payload as a merchant would, and gives the transaction's id. */
    settle: async ({ transaction }) =>
      mustExecute(await kit.partiallySignTransaction([operator.keyPair], decode(transaction))),
  };

  chain.airdrop(operator.address, 1000n * 10n ** 9n);
  const state = { mintAuthority: operator.address, supply: 0, decimals: 6, isInitialized: true, freezeAuthority: null };
  const data = token.getMintEncoder().encode(state);
  const rest = { lamports: 10n ** 9n, executable: false, space: BigInt(data.length) };
  svm.setAccount({ address: mint, programAddress: token.TOKEN_PROGRAM_ADDRESS, data, ...rest });
  return chain;
}
