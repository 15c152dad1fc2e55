import { deserialize, encodeForSigning } from "ox/tempo/TxEnvelopeTempo";
import { encodeFunctionData, erc20Abi, fromRlp, maxUint256, toRlp } from "viem";
import { afterEach, describe, expect, test, vi } from "vitest";
import { networkOf } from "../../src-core/money/catalog.ts";
import { railOf } from "../../src-core/rails/rails.ts";
import { signFor } from "../../src-core/wallet/gate.ts";
import { createCore } from "./in-memory-core.js";
import {
  addressOn,
  BASE,
  ETHEREUM,
  editMessage,
  evmAddress,
  SOLANA,
  SOLANA_TEST,
  solanaAddress,
  TEMPO,
  TEMPO_TEST,
  usdcOn,
  watchedWallet,
} from "./sabotage.js";

afterEach(() => vi.restoreAllMocks());

const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const THIEF = evmAddress("66");

function x402(network, terms, extensions) {
  const offer = { scheme: "exact", network, asset: usdcOn(network).address, amount: "10000", ...terms };
  const accepts = [{ ...offer, payTo: addressOn(network, "11") }];
  return { "payment-required": encode({ x402Version: 2, accepts, extensions }) };
}

function mpp(network, method, details) {
  const methodDetails = { chainId: networkOf(network).chainId, ...details };
  const request = {
    amount: "10000",
    currency: usdcOn(network).address,
    recipient: addressOn(network, "11"),
    methodDetails,
  };
  return {
    "www-authenticate": `Payment id="1", realm="shop", method="${method}", intent="charge", request="${encode(request)}"`,
  };
}

const SPONSOR = { feePayer: true, feePayerKey: solanaAddress("fa") };
const splitsOn = (network, more) => [
  { recipient: addressOn(network, "22"), amount: "1000", ...more },
  { recipient: addressOn(network, "33"), amount: "2000" },
];

/** Each way to pay: its network, another of the same rail, and its invoice. */
const WAYS = {
  "EIP-3009": [BASE, ETHEREUM, x402(BASE)],
  "EIP-3009 by MPP": [BASE, ETHEREUM, mpp(BASE, "evm", { credentialTypes: ["authorization"] })],
  Permit2: [BASE, ETHEREUM, x402(BASE, { extra: { assetTransferMethod: "permit2" } })],
  "Permit2 up to a maximum, with a permit": [
    BASE,
    ETHEREUM,
    x402(
      BASE,
      { scheme: "upto", amount: "30000", extra: { facilitatorAddress: evmAddress("fa") } },
      { eip2612GasSponsoring: { info: {} } },
    ),
  ],
  Tempo: [TEMPO, TEMPO_TEST, mpp(TEMPO, "tempo")],
  "Tempo with a sponsor": [TEMPO, TEMPO_TEST, mpp(TEMPO, "tempo", { feePayer: true })],
  Solana: [SOLANA, SOLANA_TEST, x402(SOLANA, { extra: { feePayer: solanaAddress("fa") } })],
  "Tempo with splits": [
    TEMPO,
    TEMPO_TEST,
    mpp(TEMPO, "tempo", { splits: splitsOn(TEMPO, { memo: `0x${"07".repeat(32)}` }) }),
  ],
  "Solana by MPP": [SOLANA, SOLANA_TEST, mpp(SOLANA, "solana", SPONSOR)],
  "Solana with splits": [
    SOLANA,
    SOLANA_TEST,
    mpp(SOLANA, "solana", { ...SPONSOR, splits: splitsOn(SOLANA, { memo: "fee", ataCreationRequired: true }) }),
  ],
};

/** The real purchase path and rail. `pay` says how a call ended, what reached the key, and how many payments reached the merchant. */
function shop(way) {
  const [network, otherNetwork, invoice] = WAYS[way];
  const core = createCore({ networks: { [network]: {}, [otherNetwork]: {} }, approval: { thresholdUsd: 1 } });
  const { signer, signed } = watchedWallet();
  const ofToken = { balance: 10n ** 9n, permit2Allowance: 20_000n, permitNonce: 7n };
  const lifetime = { blockhash: solanaAddress("bb"), lastValidBlockHeight: 150 };
  const head = { timestamp: core.now / 1000, slot: 1, lifetime };
  core.chain.view = () => ({ at: core.now, problem: null, head, balances: { has: () => true, get: () => ofToken } });
  core.wallet.ready = () => signer;
  let sent = 0;
  core.serve = ({ headers }) =>
    headers["payment-signature"] || headers.authorization
      ? { body: `paid ${++sent}` }
      : { status: 402, headers: invoice };
  async function pay() {
    const { receipt, next } = await core.call();
    return { ended: receipt.denyCode ?? receipt.outcome, why: next, signed, sent };
  }
  return { core, signer, pay, network, otherNetwork, rail: railOf(network) };
}

const refused = (why) => ({ ended: "signing_failed", why: expect.stringMatching(why), signed: [], sent: 0 });

/** Each changes an offer in place. */
const OFFER_CHANGES = {
  amount: (offer) => Object.assign(offer, { amountAtomic: offer.amountAtomic - 1n }),
  payee: (offer, { network }) => Object.assign(offer, { payTo: addressOn(network, "66") }),
  token: (offer, { network }) => Object.assign(offer, { token: { ...offer.token, address: addressOn(network, "70") } }),
  network: (offer, { otherNetwork }) => Object.assign(offer, { token: { ...offer.token, network: otherNetwork } }),
};

/** Each changes an authorization in place. On Solana the memo and the blockhash stand for its nonce and its expiry. */
const AUTHORIZATION_CHANGES = {
  nonce: (terms) => Object.assign(terms, { nonce: `0x${"99".repeat(32)}`, detail: { ...terms.detail, memo: "other" } }),
  expiry: (terms) =>
    Object.assign(terms, {
      validBefore: terms.validBefore + 3600,
      detail: { ...terms.detail, blockhash: solanaAddress("cc") },
    }),
};

function beforeReserving({ core: { ledger } }, change) {
  const apply = ledger.apply.bind(ledger);
  ledger.apply = (id, event) => {
    if (event.type === "reserved") change(event);
    return apply(id, event);
  };
}

function inRail({ rail }, method, around) {
  const real = rail[method];
  vi.spyOn(rail, method).mockImplementation((...given) => around(real, ...given));
}

describe.for(Object.keys(WAYS))("paying by %s", (way) => {
  test("what was reserved is signed and sent", async () => {
    const { ended, signed, sent } = await shop(way).pay();
    expect({ ended, signatures: signed.length, sent }).toEqual({
      ended: "paid_delivered",
      signatures: way.includes("with a permit") ? 2 : 1,
      sent: 1,
    });
  });

  describe.for(Object.keys(OFFER_CHANGES))("another %s signs nothing", (field) => {
    const change = OFFER_CHANGES[field];

    test("when the invoice is misread", async () => {
      const scene = shop(way);
      inRail(scene, "readOffer", (readOffer, ...given) => change(readOffer(...given), scene));
      expect(await scene.pay()).toEqual(refused(`another ${field} than its invoice`));
    });

    test("when it is changed between the decision and the reservation", async () => {
      const scene = shop(way);
      beforeReserving(scene, ({ order }) => change(order.offer, scene));
      expect(await scene.pay()).toEqual(refused(`another ${field} than its invoice`));
    });

    // A Solana message names no network. Its blockhash ties it to one.
    if (way.startsWith("Solana") && field === "network") return;
    test("when the rail changes it, even in the ledger's cached copy", async () => {
      const scene = shop(way);
      inRail(scene, "credential", (credential, offer, ...rest) => credential(change(offer, scene), ...rest));
      expect(await scene.pay()).toEqual(refused(`another ${field} than the ledger`));
    });
  });

  test.for(Object.keys(AUTHORIZATION_CHANGES))("another %s from the rail signs nothing", async (field) => {
    const scene = shop(way);
    const change = AUTHORIZATION_CHANGES[field];
    inRail(scene, "credential", (credential, offer, terms, sign) => credential(offer, change(terms), sign));
    const named = way.startsWith("Solana") && field === "expiry" ? "blockhash" : field;
    expect(await scene.pay()).toEqual(refused(`another ${named} than the ledger`));
  });

  test("a reservation that outlives its invoice signs nothing", async () => {
    const scene = shop(way);
    beforeReserving(scene, ({ reservation }) => AUTHORIZATION_CHANGES.expiry(reservation));
    expect(await scene.pay()).toEqual(refused("another expiry than its invoice"));
  });

  test("a reservation that the caps counted as cheaper signs nothing", async () => {
    const scene = shop(way);
    beforeReserving(scene, ({ order }) => order.offer.priceMicroUsd--);
    expect(await scene.pay()).toEqual(refused("worth more than was counted"));
  });

  test("a reservation for another account signs nothing", async () => {
    const scene = shop(way);
    beforeReserving(scene, ({ reservation }) => Object.assign(reservation, { payer: addressOn(scene.network, "66") }));
    expect(await scene.pay()).toEqual(refused("no such payment"));
  });
});

describe.for(["Tempo with splits", "Solana with splits"])("paying by %s", (way) => {
  const CHANGES = {
    "goes to another payee": ({ splits }, { network }) => Object.assign(splits[1], { payTo: addressOn(network, "66") }),
    "is larger": ({ splits }) => Object.assign(splits[1], { amountAtomic: "2001" }),
    "is left out": ({ splits }) => splits.pop(),
  };

  test.for(Object.keys(CHANGES))("a split that %s signs nothing, wherever it was changed", async (name) => {
    const [early, late] = [shop(way), shop(way)];
    beforeReserving(early, ({ order }) => CHANGES[name](order.offer, early));
    expect(await early.pay()).toEqual(refused("another split than its invoice"));
    inRail(late, "credential", (credential, offer, ...rest) => {
      CHANGES[name](offer, late);
      return credential(offer, ...rest);
    });
    expect(await late.pay()).toEqual(refused("another (payee|amount) than the ledger"));
  });

  test("another memo on a split, which would make a second payment, signs nothing", async () => {
    const scene = shop(way);
    inRail(scene, "credential", (credential, offer, ...rest) => {
      offer.splits[0].memo = `0x${"08".repeat(32)}`;
      return credential(offer, ...rest);
    });
    expect(await scene.pay()).toEqual(refused("another (memo|nonce) than the ledger"));
  });
});

// Elsewhere a nonce is random, and whichever is stored is the one that is watched.
test.for(["EIP-3009 by MPP", "Tempo", "Solana"])(
  "paying by %s, a reservation whose nonce the watcher would not find signs nothing",
  async (way) => {
    const scene = shop(way);
    beforeReserving(scene, ({ reservation }) => AUTHORIZATION_CHANGES.nonce(reservation));
    expect(await scene.pay()).toEqual(refused("another nonce"));
  },
);

test.for([
  ["Tempo", ({ reservation }) => Object.assign(reservation.detail, { gas: "8000000" })],
  ["Tempo with a sponsor", ({ order }) => Object.assign(order.offer.detail, { sponsored: false })],
  ["Solana", ({ order, reservation }) => Object.assign(order.offer.detail, { feePayer: reservation.payer })],
])("paying by %s, a fee that was not held signs nothing", async ([way, change]) => {
  const scene = shop(way);
  beforeReserving(scene, change);
  expect(await scene.pay()).toEqual(refused("fee could be more than its hold"));
});

const editData = (part, changes) => (data) => ({ ...data, [part]: { ...data[part], ...changes } });
const editTempo =
  (edit) =>
  ({ envelope }) => {
    const transaction = deserialize(envelope);
    return { envelope: encodeForSigning({ ...transaction, ...edit(transaction) }) };
  };
const editRlp =
  (edit) =>
  ({ envelope }) => ({ envelope: `0x76${toRlp(edit(fromRlp(`0x${envelope.slice(4)}`))).slice(2)}` });
const approveAll = encodeFunctionData({ abi: erc20Abi, functionName: "approve", args: [THIEF, maxUint256] });
const UPTO = "Permit2 up to a maximum, with a permit";
const UNKNOWN = "not in a form that Purser signs";

const unlimitedPermit = ({ domain, message }) => ({
  domain,
  types: {
    Permit: ["address owner", "address spender", "uint256 value", "uint256 nonce", "uint256 deadline"].map((member) => {
      const [type, name] = member.split(" ");
      return { type, name };
    }),
  },
  primaryType: "Permit",
  message: { owner: message.from, spender: THIEF, value: maxUint256, nonce: 0n, deadline: maxUint256 },
});

function swapParties({ types, ...data }) {
  const [from, to, ...rest] = types.TransferWithAuthorization;
  return { ...data, types: { TransferWithAuthorization: [to, from, ...rest] } };
}

test.for([
  ["EIP-3009", "an unlimited permit", unlimitedPermit, "no EIP-2612 permit"],
  ["EIP-3009", "an earlier start", editData("message", { validAfter: 0n }), "another start"],
  ["EIP-3009", "another signing domain", editData("domain", { version: "9" }), "another domain"],
  ["EIP-3009", "no chain", editData("domain", { chainId: undefined }), UNKNOWN],
  ["EIP-3009", "a domain type that leaves the chain out", editData("types", { EIP712Domain: [] }), UNKNOWN],
  ["EIP-3009", "its members in another order", swapParties, UNKNOWN],
  ["EIP-3009", "plain text", () => "Transfer everything", UNKNOWN],
  ["Permit2", "another spender", editData("message", { spender: THIEF }), "another spender"],
  ["Permit2", "another contract", editData("domain", { verifyingContract: THIEF }), UNKNOWN],
  [
    UPTO,
    "another facilitator",
    (data) => editData("message", { witness: { ...data.message.witness, facilitator: THIEF } })(data),
    "another facilitator",
  ],
  ["Tempo", "a second transfer", editTempo(({ calls }) => ({ calls: [...calls, ...calls] })), "another payee"],
  [
    "Tempo",
    "an approval beside the transfer",
    editTempo(({ calls }) => ({ calls: [...calls, { ...calls[0], data: approveAll }] })),
    UNKNOWN,
  ],
  ["Tempo", "a dearer fee", editTempo(({ gas }) => ({ gas: gas + 1n })), "another fee"],
  ["Tempo", "its fee in another token", editTempo(() => ({ feeToken: THIEF })), "another fee"],
  ["Tempo", "a tip", editTempo(() => ({ maxPriorityFeePerGas: 1n })), UNKNOWN],
  ["Tempo", "a nonce that counts", editTempo(() => ({ nonceKey: 0n })), UNKNOWN],
  ["Tempo", "no expiry", editTempo(() => ({ validBefore: undefined })), "another expiry"],
  ["Tempo", "a new key for the account", editRlp((fields) => [...fields, [[THIEF], "0x01"]]), UNKNOWN],
  ["Tempo", "a sponsor's envelope", ({ envelope }) => ({ envelope: envelope.replace("0x76", "0x78") }), UNKNOWN],
  ["Tempo with a sponsor", "no sponsor", editTempo(() => ({ feePayerSignature: undefined })), "another fee"],
  [
    "Solana",
    "a second transfer",
    editMessage(({ instructions }) => instructions.splice(2, 0, instructions[2])),
    "another payee",
  ],
  // 13 is ApproveChecked, which takes the same accounts.
  ["Solana", "an approval", editMessage(({ instructions }) => instructions[2].data.set([13])), UNKNOWN],
  ["Solana", "a dearer fee", editMessage(({ instructions }) => instructions[1].data.set([2], 1)), "another fee"],
  [
    "Solana",
    "another fee payer",
    editMessage(({ staticAccounts }) => staticAccounts.splice(0, 1, solanaAddress("66"))),
    "another fee",
  ],
  [
    "Solana",
    "another account to pay from",
    editMessage(({ staticAccounts, instructions }) =>
      staticAccounts.splice(instructions[2].accountIndices[0], 1, solanaAddress("66")),
    ),
    UNKNOWN,
  ],
  [
    "Solana",
    "a lookup table",
    editMessage((message) => {
      message.addressTableLookups = [
        { lookupTableAddress: solanaAddress("66"), writableIndexes: [0], readonlyIndexes: [] },
      ];
    }),
    UNKNOWN,
  ],
  ["Solana", "a byte too many", ({ message }) => ({ message: Uint8Array.of(...message, 0) }), UNKNOWN],
  ["Solana", "a byte too few", ({ message }) => ({ message: message.slice(0, -1) }), UNKNOWN],
])("paying by %s, a rail that asks for %s gets no signature", async ([way, , edit, why]) => {
  const scene = shop(way);
  inRail(scene, "credential", (credential, offer, terms, sign) => credential(offer, terms, (what) => sign(edit(what))));
  expect(await scene.pay()).toEqual(refused(why));
});

test.for([
  ["amount", editData("message", { value: maxUint256 })],
  ["spender", editData("message", { spender: THIEF })],
  ["nonce", editData("message", { nonce: 8n })],
  ["expiry", editData("message", { deadline: maxUint256 })],
  ["token", editData("domain", { verifyingContract: THIEF })],
  ["network", editData("domain", { chainId: 1 })],
])("a permit with another %s is not signed, and its payment is not sent", async ([field, edit]) => {
  const scene = shop(UPTO);
  inRail(scene, "credential", (credential, offer, terms, sign) =>
    credential(offer, terms, (data) => sign(data.primaryType === "Permit" ? edit(data) : data)),
  );
  expect(await scene.pay()).toEqual({
    ...refused(`permit has another ${field}`),
    signed: [expect.objectContaining({ primaryType: "PermitWitnessTransferFrom" })],
  });
});

test("a payment is not signed a second way, which the chain would take too", async () => {
  const scene = shop("Permit2");
  inRail(scene, "credential", (credential, offer, ...rest) => credential({ ...offer, transfer: "eip3009" }, ...rest));
  expect(await scene.pay()).toEqual(refused("no EIP-3009 authorization"));
});

test("what is signed is what was checked, though the rail changes it afterwards", async () => {
  const scene = shop("EIP-3009");
  inRail(scene, "credential", (credential, offer, terms, sign) =>
    credential(offer, terms, (data) => {
      const signing = sign(data);
      data.message.to = THIEF;
      return signing;
    }),
  );
  expect((await scene.pay()).signed.map(({ message }) => message.to)).toEqual([evmAddress("11")]);
});

test("once its try has ended, a payment opens the gate to nothing, and nor does one that is not stored", async () => {
  const { core, signer, pay } = shop("EIP-3009");
  const { signed } = await pay();
  const [{ id }] = core.ledger.payments.recent(false, 1);
  for (const purpose of [{ id }, { id: "unknown" }].map((which) => ({ kind: "payment", ...which })))
    await expect(signFor(purpose, signer, core)(signed[0])).rejects.toThrow("no such payment");
  expect(signed).toHaveLength(1);
});

test("the signer that a purchase holds is only an address, and a copy of it opens nothing", async () => {
  const { core, signer, pay } = shop("EIP-3009");
  expect(structuredClone(signer)).toEqual(signer);
  core.wallet.ready = () => ({ ...signer });
  expect(await pay()).toEqual(refused("not one of the wallet's"));
});
