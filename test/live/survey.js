import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { pad, toEventSelector, toHex } from "viem";
import { NETWORKS, TOKENS } from "../../src-core/money/catalog.ts";
import { askForLogs } from "../../src-core/rails/evm/watch/rpc-reader.ts";
import { RelayerClient } from "../../src-core/rails/relayer-client.ts";
import { CHAIN_BEHIND_MS, LAG_BLOCKS, LOG_RANGE_BLOCKS } from "../../src-core/system/limits.ts";
import { mismatchOf, openEndpoint, transport } from "./endpoint.js";
import { createPurser } from "./purser.js";
import { check, keepTrying } from "./wait.js";

/** Asks each service for its terms. Nothing is signed, and none is told the person's address. */

const TRANSFER = toEventSelector("Transfer(address,address,uint256)");
const QUERY = "weather";

/** The most blocks for which the endpoint gives one account's transfers. */
async function logRangeOf({ request }, network, newest) {
  const address = TOKENS.filter((token) => token.network === network.id).map((token) => token.address);
  const filter = { address, topics: [TRANSFER, pad(toHex(randomBytes(20)))] };
  const last = Math.max(0, newest - LAG_BLOCKS);
  let problem;
  for (const blocks of LOG_RANGE_BLOCKS) {
    try {
      await askForLogs(request, filter, Math.max(0, last - blocks + 1), last);
      return blocks;
    } catch (error) {
      problem = error.message;
      if (error.kind === "rate_limited") break;
    }
  }
  throw new Error(`It gave no logs: it ${problem}.`);
}

async function askEvm(endpoint, network) {
  const mismatch = await mismatchOf(endpoint, network);
  check(!mismatch, mismatch);
  const { number, timestamp } = await endpoint.ask("eth_getBlockByNumber", "latest", false);
  const age = Math.round(Date.now() / 1000 - Number(timestamp));
  check(age * 1000 < CHAIN_BEHIND_MS, `Its newest block is ${age} s old, by this machine's clock.`);
  const blocks = await logRangeOf(endpoint, network, Number(number));
  return `Tokens as listed; newest block ${age} s old; logs for ${blocks} blocks at once`;
}

async function askSolana({ ask }, network) {
  check(`solana:${(await ask("getGenesisHash")).slice(0, 32)}` === network.id, `It does not serve ${network.name}.`);
  const { absoluteSlot } = await ask("getEpochInfo", { commitment: "finalized" });
  return `Final slot ${Number(absoluteSlot)}; history from slot ${Number(await ask("getFirstAvailableBlock"))}`;
}

/** One that serves only other networks of Purser's is still of use. */
async function askRelayer(url) {
  const offer = await new RelayerClient(transport, url).kinds();
  check(offer.kinds, offer.problem);
  const served = NETWORKS.filter(({ id }) => offer.kinds.some(({ network }) => network === id));
  check(served.length > 0, "It serves no network that Purser knows.");
  return `Serves ${served.map(({ slug }) => slug).join(", ")}`;
}

/** A core of its own downloads the whole catalog, and says what it missed. */
async function readCatalog(settings, purser) {
  const { services, warnings } = await keepTrying(settings, async () => {
    const found = await purser.json("find", QUERY);
    check(!found.warnings.some((warning) => warning.includes("to its end yet")), "It has not been read to its end.");
    return found;
  });
  check(warnings.length === 0, warnings.join(" "));
  return `Read to its end; a search for "${QUERY}" shows ${services.length}`;
}

export async function survey(settings, scratch, report) {
  const row = (name, url, ask) =>
    report.row(`${name} at ${new URL(url).host}`, [], async () => ({ detail: await ask() }));
  for (const { network, url } of settings.endpoints) {
    const ask = network.rail === "solana" ? askSolana : askEvm;
    await row(`${network.name}'s endpoint`, url, () => ask(openEndpoint(url), network));
  }
  for (const url of settings.relayers) await row("Relayer", url, () => askRelayer(url));
  for (const [at, url] of settings.catalogs.entries()) {
    await row("Catalog", url, () => {
      const purser = createPurser(settings, join(scratch.folder, String(at)), scratch.files.key);
      purser.writePolicy({ catalogs: [url] });
      settings.atEnd(purser.stop);
      return readCatalog(settings, purser).finally(purser.stop);
    });
  }
}
