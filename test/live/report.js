import { readFileSync } from "node:fs";
import { homedir, release, type } from "node:os";
import { join } from "node:path";
import { messageOf, UserError } from "../../src-core/system/errors.ts";
import { neutralise } from "../../src-core/system/inert.ts";
import { VERSION } from "../../src-core/system/version.ts";

const PROGRESS_MS = 15_000;
const MAX_DETAIL_LENGTH = 400;

/** In a code span Markdown makes no link, image, tag or mention. Only a backtick or a bar could end it. */
const asText = (text) => `\`${neutralise(text).replaceAll("`", "'").replaceAll("|", "¦")}\``;

/** A URL's password, path and query may each hold a key, and a service may repeat them in an error. */
function secretsOf({ rpcUrl, relayers, catalogs, endpoints }) {
  const urls = [rpcUrl, ...relayers, ...catalogs, ...endpoints.map(({ url }) => url)].map((url) => new URL(url));
  const parts = urls.flatMap((url) => [...url.pathname.split("/"), ...url.searchParams.values()]);
  const credentials = urls.flatMap(({ username, password }) => [username, password]);
  return [...parts.filter((part) => part.length >= 12), ...credentials, homedir()].filter((one) => one.length > 1);
}

/** Runs the steps, tells of their progress on stderr, and keeps a row for each. */
export function createReport(settings) {
  const { network, root, signal } = settings;
  const rows = [];
  const secrets = secretsOf(settings);
  const tidy = (text) =>
    neutralise(secrets.reduce((rest, secret) => rest.replaceAll(secret, "…"), text)).slice(0, MAX_DETAIL_LENGTH);
  const interrupted = new Promise((resolve) =>
    signal.addEventListener("abort", () => resolve({ result: "interrupted", detail: "" })),
  );

  /** A refusal of real money ends the run. Any other error is one row's. */
  async function outcomeOf(work) {
    try {
      return { result: "passed", ...(await work()) };
    } catch (error) {
      if (error instanceof UserError) throw error;
      return { result: "FAILED", detail: messageOf(error) };
    }
  }

  /** Resolves with whether the step passed. It is run only if all of `needs` did. */
  async function row(name, needs, work) {
    if (signal.aborted || needs.includes(false)) {
      rows.push({ name, result: "not run" });
      return false;
    }
    const startedAt = performance.now();
    const seconds = () => ((performance.now() - startedAt) / 1000).toFixed(1);
    console.error(`${name} ...`);
    const progress = setInterval(() => console.error(`  still waiting, after ${seconds()} s`), PROGRESS_MS);
    const outcome = await Promise.race([interrupted, outcomeOf(work)]).finally(() => clearInterval(progress));
    const done = { ...outcome, name, time: `${seconds()} s`, detail: tidy(outcome.detail) };
    rows.push(done);
    console.error(`  ${done.result} in ${done.time}. ${done.detail}`);
    return done.result === "passed";
  }

  function line({ name, result, time = "", detail, txs = [] }) {
    const link = (hash) => `[${hash.slice(0, 10)}](${network.explorerUrl}/tx/${hash})`;
    const links = txs.filter((hash) => /^0x[0-9a-f]{64}$/i.test(hash)).map(link);
    return `| ${[name, result, time, detail ? asText(detail) : "", links.join(" ")].join(" | ")} |`;
  }

  function markdown() {
    const { version } = JSON.parse(readFileSync(join(root, "node_modules/@x402/express/package.json"), "utf8"));
    const passed = rows.filter(({ result }) => result === "passed").length;
    return [
      `Purser ${VERSION}, @x402/express ${version}, Node ${process.versions.node}, ${type()} ${release()} on ${process.arch}.`,
      `${network.name}, ${new Date().toISOString().slice(0, 16).replace("T", " ")} UTC: ${passed} of ${rows.length} passed.`,
      "",
      "| Step | Result | Time | Detail | Transactions |",
      "| --- | --- | --- | --- | --- |",
      ...rows.map(line),
    ].join("\n");
  }

  return { row, markdown, hasPassed: () => rows.every(({ result }) => result === "passed") };
}
