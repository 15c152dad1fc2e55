import { setTimeout as sleep } from "node:timers/promises";
import { parseUnits } from "viem";
import { FAUCET_URL } from "../../src-core/money/catalog.ts";
import { formatToken } from "../../src-core/money/usd.ts";
import { openChain } from "./chain.js";
import { startMerchant } from "./merchant.js";
import { createPurser } from "./purser.js";
import { check, keepTrying } from "./wait.js";

const usdc = (text) => parseUnits(text, 6);
/** No transfer is under a cent, since facilitators have minimums. */
const PRICE = usdc("0.01");
const FUNDS = { wallet: 3n * PRICE, reserve: usdc("0.10") };
/** More than the wallet is given, so that this needs a draw whatever became of the earlier payments. */
const DEAR_PRICE = usdc("0.04");
const ALLOWANCE = "0.05";
const TRIES = 4;

const mayYetCome = ({ outcome, charged }) =>
  outcome === "payment_in_progress" || (outcome !== "paid_delivered" && charged !== "no");

/** The steps that go through Purser. The merchant's payee, the reserve's home and the withdrawal's address are all the person's key. */
function createSteps(settings, { chain, purser, merchant, addresses, asOwner }) {
  const moves = (changes, work) => chain.moves(addresses, changes, work);
  const show = (amount) => formatToken(amount, settings.token);
  const fetchItem = (name) => purser.json("fetch", `${merchant.url}/${name}`, "--intent-id", name);
  const explain = ({ outcome, denyCode, next, merchantText }) =>
    [`${denyCode ?? outcome}:`, next, merchantText?.reason].filter(Boolean).join(" ");

  const reaches = ({ receiptId }, state, moreSeconds = 0) =>
    keepTrying({ ...settings, waitSeconds: settings.waitSeconds + moreSeconds }, async () => {
      const { receipts } = await purser.json("receipts", "--search", receiptId);
      const { payment } = receipts.find((one) => one.receiptId === receiptId);
      check(payment.state === state, `Purser has the payment as ${payment.state}, and not as ${state}.`);
      return payment;
    });

  /** Repeats the call as an agent would, since a facilitator's node may be a block behind. The row says when it had to. */
  async function buy(name, said) {
    let result = await fetchItem(name);
    const first = result;
    for (let tries = 1; mayYetCome(result) && tries < TRIES; tries++) {
      await sleep(2000 * tries, undefined, { signal: settings.signal });
      result = await fetchItem(name);
    }
    check(result.outcome === "paid_delivered", explain(result));
    check(JSON.parse(result.body).name === name, "The answer is not the merchant's.");
    const { txRef } = await reaches(result, "settled");
    return { detail: first === result ? said : `${said}, but only on a repeat. ${explain(first)}`, txs: [txRef] };
  }

  const transfersOf = (kind) =>
    keepTrying(settings, async () => {
      const transfers = (await purser.json("reserve", "show")).transfers.filter((one) => one.kind === kind);
      check(transfers.length > 0, "Purser lists no such transfer from the reserve.");
      const late = transfers.find(({ state }) => state === "sent");
      check(!late, late?.problem ?? "Purser has not seen the reserve's transfer.");
      return transfers.map(({ txHash }) => txHash);
    });

  return {
    pay: () => moves({ wallet: -PRICE, key: PRICE }, () => buy("item", `${show(PRICE)} paid`)),

    retry: () =>
      moves({ wallet: -PRICE, key: PRICE }, async () => {
        const failed = await fetchItem("flaky");
        check(failed.status === 500, `The merchant was to fail once. ${explain(failed)}`);
        const row = await buy("flaky", "One signature and one charge for a failed call, its retry and a repeat");
        check((await fetchItem("flaky")).replayed, "A repeat did not get the kept answer.");
        check(merchant.nonces.flaky.size === 1, `The merchant was sent ${merchant.nonces.flaky.size} payments.`);
        return row;
      }),

    lapse: () =>
      moves({}, async () => {
        const held = async () => (await purser.json("status")).day.heldUsd;
        const before = await held();
        const result = await fetchItem("broken");
        check(result.payment?.state === "sent" && merchant.nonces.broken.size === 1, explain(result));
        check((await held()) > before, "The payment is open, and its price is not held.");
        await reaches(result, "lapsed", settings.lapseSeconds);
        check((await held()) <= before, "The payment lapsed, and its price is still held.");
        return { detail: `${show(PRICE)} was held, and came back` };
      }),

    draw() {
      const drawn = usdc(ALLOWANCE);
      return moves({ reserve: -drawn, wallet: drawn - DEAR_PRICE, key: DEAR_PRICE }, async () => {
        const { detail, txs } = await buy("dear", `${show(drawn)} drawn, and ${show(DEAR_PRICE)} paid`);
        return { detail, txs: [...(await transfersOf("draw")), ...txs] };
      });
    },

    async home() {
      const { reserve } = await chain.balances(addresses);
      return moves({ reserve: -reserve, key: reserve }, async () => {
        const { transfers } = await purser.json("reserve", "home", "--yes");
        const problem = transfers.find((one) => one.kind === "home" && one.problem)?.problem;
        const detail = `${show(reserve)} sent home${problem ? `, but not at once. ${problem}` : ""}`;
        return { detail, txs: await transfersOf("home") };
      });
    },

    async withdraw() {
      const { wallet } = await chain.balances(addresses);
      return moves({ wallet: -wallet, key: wallet }, async () => {
        const { id } = await purser.json("wallet", "withdraw", "--to", addresses.key, "--amount", "all", ...asOwner);
        // The command ends at a relayer's first refusal, and the core goes on asking.
        const { state, problem, txHash } = await keepTrying(settings, async () => {
          const own = (await purser.json("wallet", "withdrawals")).withdrawals.find((one) => one.id === id);
          check(own.state === "settled" || own.state === "failed", own.problem ?? "It is still under way.");
          return own;
        });
        check(state === "settled", problem);
        return { detail: `${show(wallet)} withdrawn`, txs: [txHash] };
      });
    },

    async verify() {
      const { ok, fault, chain: compared } = await purser.json("verify", "--chain");
      check(ok, fault?.message ?? compared.differences.join(" "));
      check(compared.compared > 0, "No payment was compared with the chain.");
      const { unexplainedOutflows } = await purser.json("status");
      check(unexplainedOutflows.length === 0, "The theft alarm rang.");
      return { detail: `${compared.compared} payments agree with the chain, and no alarm rang` };
    },
  };
}

/** Sends whatever the run's two accounts hold to the person's key. It needs no core, which may be what failed. */
export async function returnMoney(chain, { accounts, home }, token) {
  const addresses = { reserve: accounts.reserve.address, wallet: accounts.wallet.address };
  const [txs, sent] = [[], []];
  // The reserve is first, since a draw that is on its way would refill the wallet.
  for (const name of Object.keys(addresses)) {
    const left = (await chain.balances(addresses))[name];
    if (left === 0n) continue;
    txs.push(await chain.transfer(accounts[name], home, left));
    sent.push(`${formatToken(left, token)} from the ${name}`);
  }
  const { wallet, reserve } = await chain.balances(addresses);
  check(wallet + reserve === 0n, `${formatToken(wallet + reserve, token)} is still there.`);
  return { detail: sent.length > 0 ? `Sent back ${sent.join(" and ")}` : "The wallet and the reserve are empty", txs };
}

/** Adds a row for each step. `onRisk` is called before the person's key signs anything. */
export async function moveMoney(settings, scratch, report, onRisk) {
  const { account, network, token, relayers, lapseSeconds } = settings;
  const { files, accounts } = scratch;
  const addresses = { key: account.address, wallet: accounts.wallet.address, reserve: accounts.reserve.address };
  const asOwner = ["--yes", "--passphrase-file", files.passphrase];
  const purser = createPurser(settings, scratch.folder, files.key);
  purser.writePolicy({
    facilitators: relayers,
    allowPrivateTargets: ["127.0.0.1"],
    // The merchant fails on purpose.
    autoDeny: { enabled: false },
    approval: { mode: "deny", openTray: false },
    maxAuthorizationSeconds: Math.max(300, lapseSeconds),
  });
  settings.atEnd(purser.stop);
  let [chain, merchant] = [];

  const hasChain = await report.row(`Reach ${network.name}`, [], async () => {
    chain = await openChain(settings);
    const [{ key }, needed] = [await chain.balances(addresses), FUNDS.wallet + FUNDS.reserve];
    const [has, needs] = [key, needed].map((amount) => formatToken(amount, token));
    check(key >= needed, `The key has ${has}, and needs ${needs}. ${FAUCET_URL} gives some to ${account.address}.`);
    return { detail: `${new URL(settings.rpcUrl).host} serves chain ${network.chainId} and its test USDC` };
  });
  const hasMerchant = await report.row("Start a merchant", [hasChain], async () => {
    merchant = await startMerchant(settings, account.address, {
      item: { amount: PRICE },
      flaky: { amount: PRICE, failures: 1 },
      broken: { amount: PRICE, failures: Infinity, seconds: lapseSeconds },
      dear: { amount: DEAR_PRICE },
    });
    settings.atEnd(merchant.stop);
    return { detail: `@x402/express, settling through ${new URL(settings.facilitator).host}` };
  });
  const hasReserve = await report.row("Make a reserve", [hasChain], async () => {
    await purser.run(["passphrase", "set", "--passphrase-file", files.passphrase]);
    const terms = ["--allowance", ALLOWANCE, "--home", account.address, "--phrase-file", files.phrase];
    const { address } = await purser.json("reserve", "create", ...terms, ...asOwner);
    check(address === addresses.reserve, "Its address is not that of its phrase.");
    return { detail: `${ALLOWANCE} USDC a day` };
  });
  const isFunded = await report.row("Fund the wallet and the reserve", [hasChain], async () => {
    onRisk();
    const total = FUNDS.wallet + FUNDS.reserve;
    const txs = await chain.moves(addresses, { ...FUNDS, key: -total }, async () => [
      await chain.transfer(account, addresses.wallet, FUNDS.wallet),
      await chain.transfer(account, addresses.reserve, FUNDS.reserve),
    ]);
    await chain.deepens();
    return { detail: `${formatToken(total, token)} from the key, with no ETH`, txs };
  });

  const steps = createSteps(settings, { chain, purser, merchant, addresses, asOwner });
  const hasPaid = await report.row("Pay", [isFunded, hasMerchant], steps.pay);
  await report.row("Retry, and pay once", [isFunded, hasMerchant], steps.retry);
  await report.row("Let a payment lapse", [isFunded, hasMerchant], steps.lapse);
  await report.row("Draw from the reserve", [isFunded, hasMerchant, hasReserve], steps.draw);
  await report.row("Send the reserve home", [isFunded, hasReserve], steps.home);
  await report.row("Withdraw", [isFunded], steps.withdraw);
  await report.row("Verify the ledger", [hasPaid], steps.verify);
  await purser.stop();
  await report.row("Leave no money behind", [hasChain], () => returnMoney(chain, scratch, token));
}
