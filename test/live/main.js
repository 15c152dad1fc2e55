import { CommanderError } from "commander";
import { UserError } from "../../src-core/system/errors.ts";
import { openChain } from "./chain.js";
import { moveMoney, returnMoney } from "./money.js";
import { readOptions, readTestNetwork } from "./options.js";
import { createPurser } from "./purser.js";
import { createReport } from "./report.js";
import { createScratch, openScratch, removeScratch } from "./scratch.js";
import { survey } from "./survey.js";

const EXIT = { passed: 0, failed: 1, refused: 2, interrupted: 130 };
/** PowerShell keeps the `--` from plain `npm`. */
const NPM = process.platform === "win32" ? "npm.cmd" : "npm";

function howToRecover({ folder, network }) {
  return [
    `The run's wallet key and reserve phrase are in ${folder}`,
    "This sends back any test money that they hold. Add the run's --rpc-url, --facilitator and --relayer, if it had any:",
    `  ${NPM} run test:live -- --network ${network} --recover "${folder}"`,
  ].join("\n");
}

/** The folder is kept, since a transfer that was signed for it may still arrive. */
async function recover(settings, report) {
  const scratch = openScratch(settings.recover);
  const { network, token } = readTestNetwork(scratch.network);
  if (network !== settings.network)
    throw new UserError(`That run was on ${network.name}. Add --network ${network.slug}.`);
  // A run that was killed has left its core running.
  await createPurser(settings, scratch.folder, scratch.files.key).stop();
  await report.row("Leave no money behind", [], async () => returnMoney(await openChain(settings), scratch, token));
}

async function test(settings, report, cleanUp) {
  const scratch = createScratch(settings.network, settings.account?.address);
  let mayHoldMoney = false;
  try {
    if (settings.account) {
      await moveMoney(settings, scratch, report, () => {
        mayHoldMoney = true;
        // Said now, since a run that is killed says nothing.
        console.error(`If this run does not finish:\n${howToRecover(scratch)}`);
      });
      // After a step that failed, a transfer may still be on its way.
      mayHoldMoney &&= !report.hasPassed();
    }
    if (settings.surveys) await survey(settings, scratch, report);
  } finally {
    await cleanUp();
    if (mayHoldMoney) console.error(`Not every step passed, so its folder is kept.\n${howToRecover(scratch)}`);
    else removeScratch(scratch);
  }
}

/** Resolves with the exit status. */
export async function main(args, root) {
  const interruption = new AbortController();
  const cleanups = [];
  const cleanUp = () => Promise.all(cleanups.map((cleanup) => cleanup()));
  try {
    const options = readOptions(args, process.env);
    // The table must not name a relayer that was never asked.
    delete process.env.PURSER_RELAYER_STAND_IN;
    const settings = { ...options, root, signal: interruption.signal, atEnd: (cleanup) => cleanups.push(cleanup) };
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => interruption.abort());
    const report = createReport(settings);
    await (options.recover ? recover(settings, report) : test(settings, report, cleanUp));
    console.log(`\n${report.markdown()}`);
    if (interruption.signal.aborted) return EXIT.interrupted;
    return report.hasPassed() ? EXIT.passed : EXIT.failed;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode && EXIT.refused;
    if (!(error instanceof UserError)) throw error;
    console.error(error.message);
    return EXIT.refused;
  }
}
