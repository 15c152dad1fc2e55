import { resolve } from "node:path";
import { Command, Option } from "commander";
import { privateKeyToAccount } from "viem/accounts";
import { readKeyFile, readKeyText } from "../../src-core/ipc/key-text.ts";
import { FAUCET_URL, findNetwork, NETWORKS, TOKENS } from "../../src-core/money/catalog.ts";
import { UserError } from "../../src-core/system/errors.ts";
import { KNOWN_RELAYERS } from "../../src-core/system/known-relayers.ts";
import { PUBLIC_CATALOGS } from "../../src-core/system/public-catalog.ts";

const usdcOn = ({ id }) => TOKENS.find(({ network, symbol }) => network === id && symbol === "USDC");
const TEST_NETWORKS = NETWORKS.filter((one) => one.test && one.rail === "evm" && usdcOn(one));
const TEST_FACILITATOR = KNOWN_RELAYERS.find(({ testOnly }) => testOnly).url;
const KEY_SHAPE = /[0-9a-f]{64}/gi;

const HELP = `
The key needs 0.13 test USDC (${FAUCET_URL}) and no ETH, and gets it all back. Give it in a file, or in PURSER_LIVE_KEY.
Progress goes to stderr, and the table to stdout.

Exit status:
  0    every row passed
  1    a row failed
  2    a bad option, or real money; nothing was signed
  130  interrupted`;

function describeCommand() {
  const more = (value, earlier = []) => [...earlier, value];
  return new Command("npm run test:live --")
    .description("Moves test money through the built Purser on a real network, and asks each service for its terms.")
    .option("--key-file <file>", "a file that holds the private key")
    .option("--network <name>", `one of ${TEST_NETWORKS.map(({ slug }) => slug).join(", ")}`, "base-sepolia")
    .option("--rpc-url <url>", "its endpoint (default: Purser's own default)")
    .option("--facilitator <url>", "the merchant's facilitator, and the first relayer", TEST_FACILITATOR)
    .option("--relayer <url>", "a relayer to ask, and to fall back on (default: all that Purser knows)", more)
    .option("--catalog <url>", "a catalog to read (default: the public ones)", more)
    .option("--endpoint <network=url>", "an endpoint to ask (default: every network's)", more)
    .option("--lapse-seconds <seconds>", "the lifetime of the payment that is left to lapse", "30")
    .option("--wait-seconds <seconds>", "the longest wait for the chain or a catalog", "300")
    .option("--no-survey", "only move the money")
    .addOption(new Option("--survey-only", "only ask the services, which needs no key").conflicts("survey"))
    .addOption(new Option("--recover <folder>", "send back what an unfinished run left").conflicts("surveyOnly"))
    .addHelpText("after", `\n--relayer, --catalog and --endpoint may be repeated, and replace their defaults.\n${HELP}`)
    .configureOutput({ outputError: (text, write) => write(text.replace(KEY_SHAPE, "(not shown)")) })
    .exitOverride();
}

/** A bad value is never repeated, since it may be a key. */
function readUrl(text, option) {
  if (/^https?:$/.test(URL.parse(text)?.protocol)) return text;
  throw new UserError(`${option} takes an http or https URL.`);
}

function readSeconds(text, option, least) {
  if (/^\d+$/.test(text) && text >= least && text <= 3600) return Number(text);
  throw new UserError(`${option} takes a whole number from ${least} to 3600.`);
}

function readEndpoint(text) {
  const [, name = "", url] = /^([^=]*)=(.*)$/.exec(text) ?? [];
  const network = findNetwork(name);
  if (!network) throw new UserError("--endpoint takes a network that Purser knows and its URL, as in base=https://…");
  return { network, url: readUrl(url, "--endpoint") };
}

export function readTestNetwork(name) {
  const network = findNetwork(name);
  if (TEST_NETWORKS.includes(network)) return { network, token: usdcOn(network) };
  const why = network && !network.test ? `${network.name} has real money. ` : "";
  throw new UserError(`${why}--network takes one of ${TEST_NETWORKS.map(({ slug }) => slug).join(", ")}.`);
}

/** Purser's own variables are not read: they name the wallet that has the real money. */
function readAccount(keyFile, text) {
  if (keyFile && text) throw new UserError("--key-file and PURSER_LIVE_KEY each name a key. Keep one.");
  if (!keyFile && !text)
    throw new UserError("Give a key that has test USDC, with --key-file or in PURSER_LIVE_KEY. --help says more.");
  return privateKeyToAccount(keyFile ? readKeyFile(keyFile) : readKeyText(text, "PURSER_LIVE_KEY"));
}

export function readOptions(args, env) {
  const given = describeCommand().parse(args, { from: "user" }).opts();
  // npm runs a script in the project's folder, wherever it was typed.
  const toPath = (path) => path && resolve(env.INIT_CWD ?? "", path);
  const urls = (texts, option, known) => texts?.map((text) => readUrl(text, option)) ?? known.map(({ url }) => url);
  const { network, token } = readTestNetwork(given.network);
  const facilitator = readUrl(given.facilitator, "--facilitator");
  const needsKey = !given.surveyOnly && given.recover === undefined;
  return {
    network,
    token,
    rpcUrl: readUrl(given.rpcUrl ?? network.rpcUrl, "--rpc-url"),
    facilitator,
    relayers: [...new Set([facilitator, ...urls(given.relayer, "--relayer", KNOWN_RELAYERS)])],
    catalogs: urls(given.catalog, "--catalog", PUBLIC_CATALOGS),
    endpoints: given.endpoint?.map(readEndpoint) ?? NETWORKS.map((one) => ({ network: one, url: one.rpcUrl })),
    lapseSeconds: readSeconds(given.lapseSeconds, "--lapse-seconds", 10),
    waitSeconds: readSeconds(given.waitSeconds, "--wait-seconds", 1),
    surveys: given.survey,
    recover: toPath(given.recover),
    account: needsKey ? readAccount(toPath(given.keyFile), env.PURSER_LIVE_KEY?.trim()) : undefined,
  };
}
