import { hash } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";

/** How rows are made small. All of this is part of the ledger's format, and cannot change within one. */

const USDC_ON = {
  base: [
    "8453",
    "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913",
    "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
    "USD Coin",
  ],
  "base-sepolia": [
    "84532",
    "0x036cbd53842c5426634e7929541ec2318f3dcf7e",
    "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
    "USDC",
  ],
};

/** Text that most rows repeat. Deflate refers to it instead of storing it. */
const DICTIONARY = Buffer.from(
  [
    ...Object.values(USDC_ON).flatMap(([chain, token, asDeclared, name]) => [
      `"token":{"address":"${token}","symbol":"USDC","decimals":6,"name":"${name}","version":"2","network":"eip155:${chain}"},"amountAtomic":"10000","payTo":"0x`,
      `"rawAccepts":{"scheme":"exact","network":"eip155:${chain}","amount":"10000","asset":"${asDeclared}","payTo":"0x`,
      `","maxTimeoutSeconds":300,"extra":{"name":"${name}","version":"2"}},"scheme":"exact","network":"eip155:${chain}","asset":"${token}","symbol":"USDC","payTo":"0x`,
    ]),
    '"outcome":"policy_denied","outcome":"free","outcome":"dry_run","denyCode":"budget_exhausted:Only the owner can change this."quote":null,"budgets":null,"paymentId":null,"http":null,"claim":null,"method":"POST"',
    '{"id":"","state":"settled","createdAt":1800000000000,"changedAt":1800000000000,"agent":"","method":"GET","url":"https://api.","host":"api.","requestHash":"","headersHash":"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU","forAnyPayer":true,"mandate":null,"reason":null,"test":false,"offer":{"scheme":"exact","transfer":"eip3009",',
    '","lifetimeSeconds":300,"expiresAt":null,"detail":{},"description":"","priceMicroUsd":"10000"},"offeredAt":1800000000000,"target":{"url":"https://api.","method":"GET","keepsBody":true,"keepsCredentials":true},"asks":[],"rule":"approval.thresholdUsd","guards":[],"intentIds":[],"reservation":{"payer":"0x","nonce":"0x","validAfter":1800000000,"validBefore":1800000000,"draws":{},"detail":{},"at":1800000000000,"day":"2027-01-01","receiptId":""},"supersededBy":null,"sending":null,"sentAt":1800000000000,"lastTryUsed":false,"delivery":"received","answer":{"receiptId":"","at":1800000000000,"provisional":false},"caughtUp":false,"failure":null,"claim":{"success":true,"txHash":"0x","amountAtomic":null,"reason":null},"seenSpent":false,"finding":{"kind":"transfer",',
    '{"kind":"receipt","ts":1800000000000,"test":false,"dryRun":false,"intentId":null,"mandate":null,"reason":null,"outcome":"paid_delivered","denyCode":null,"rule":"approval.thresholdUsd","explanation":null,"verdictPath":["pause","host_lists","network","transport","mandate","per_call","auto_deny","budgets","approval","funds"],"quote":{"rail":"x402","x402Version":2,"networkAsDeclared":"eip155:8453","resource":"https://api.","mimeType":"application/json","outputSchemaSha256":null,',
    '","amountAtomic":"10000","priceMicroUsd":"10000","lifetimeSeconds":300,"description":""},"passedOver":[],"budgets":{"day":"2000000","host":"1000000","total":null},"guards":[],"paymentId":"","http":{"status":200,"contentType":"application/json; charset=utf-8","bodyBytes":,"bodySha256":"","totalMs":},"claim":{"success":true,"txHash":"0x","amountAtomic":null,"reason":null},"notes":[],"id":"","agent":"","method":"GET","url":"https://api.","host":"api.","client":"',
    '","state":"reserved","terms":"","finding":null}{"kind":"payment","ts":1800000000000,"paymentId":"","state":"settled","terms":"","finding":{"kind":"transfer","at":1800000000000,"block":,"blockTime":1800000000000,"txHash":"0x","logIndex":1,"chargedAtomic":"10000","chargedMicroUsd":"10000"}}',
  ].join(""),
);

/** A row is small, so a small window and small buffers are quick to set up. A higher level would take twice as long to save 16 bytes. */
const OPTIONS = { dictionary: DICTIONARY, windowBits: 13, level: 3, memLevel: 5, chunkSize: 4000 };

/** Shorter text would save a few bytes, at the cost of a compressor set up while a payment waits. */
const WORTH_PACKING = 200;

export type Packed = string | Buffer;

export function pack(text: string): Packed {
  return text.length < WORTH_PACKING ? text : deflateRawSync(text, OPTIONS);
}

export function unpack(packed: Packed): string {
  return typeof packed === "string" ? packed : inflateRawSync(packed, OPTIONS).toString();
}

/** A name as a column holds it. */
export type Key = string | Buffer;

/** Ids and most addresses are hexadecimal, and take half the room as bytes. Any other name stays as it is. */
export function keyOf(name: string): Key {
  const isHex = /^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|0x[0-9a-f]{40})$/.test(name);
  return isHex ? Buffer.from(name.replace(/^0x|-/g, ""), "hex") : name;
}

export function nameOf(key: Key): string {
  if (typeof key === "string") return key;
  const hex = key.toString("hex");
  return key.length === 16 ? hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-") : `0x${hex}`;
}

/** For finding a row by a long random text. Two texts may share one, so what is found has to be checked. */
export function shortKeyOf(text: string): number {
  // Node gives a digest as text much faster than as a buffer.
  return Buffer.from(hash("sha256", text).slice(0, 12), "hex").readIntBE(0, 6);
}
