import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { open, rm } from "node:fs/promises";
import { promisify } from "node:util";
import { interleave, nextUrl, report, reportRatio, richOwner, timed } from "../measure.js";
import { waysIn } from "./ways-in.js";

/** The least that keeping a download takes: no network, no second process and no ledger. */
async function keepBare(path, mebibytes) {
  const [file, hash, piece] = [await open(path, "wx"), createHash("sha256"), Buffer.alloc(2 ** 20, "x")];
  for (let count = 0; count < mebibytes; count++) await Promise.all([file.write(piece), hash.update(piece)]);
  await file.sync();
  await file.close();
}

/** What a paid call on loopback does not show: distance, size, a whole process, and reading again. */
export async function jobs({ chain, merchant }) {
  const owner = await richOwner(chain);
  try {
    const { agent, ways } = await waysIn(owner);
    const buying = (name, query) => () => timed(() => ways[name](`${nextUrl(merchant)}&${query}`));

    const far = await interleave(
      {
        official: buying("official", "ms=20"),
        Library: buying("Library", "ms=20"),
      },
      40,
      20,
    );
    reportRatio("Library: a host 20 ms away / official", far.Library, far.official, "ms", { atMost: 1.1 });

    const large = await interleave(
      {
        official: buying("official", "mib=256"),
        own: buying("Library", "mib=256"),
        floor: () => timed(() => keepBare(owner.file("bare"), 256)).finally(() => rm(owner.file("bare"))),
      },
      3,
      1,
    );
    reportRatio("Library: a download of 256 MiB / official", large.own, large.official, "ms", { atMost: 2.5 });
    reportRatio("Floor (write, hash and fsync alone): 256 MiB / official", large.floor, large.official, "ms");

    async function command() {
      const { code, stderr } = await owner.cli(["fetch", nextUrl(merchant)]);
      if (code !== 0) throw new Error(stderr);
    }
    const bare = () => promisify(execFile)(process.execPath, ["-e", ""]);
    const whole = await interleave({ own: () => timed(command), bare: () => timed(bare) }, 15, 2);
    reportRatio("purser fetch: the whole process / bare Node", whole.own, whole.bare, "ms", { atMost: 2 });

    const { receiptId } = await ways.MCP(`${nextUrl(merchant)}&kib=16`);
    async function readAgain() {
      const result = await agent.call("read_purchase", { receiptId });
      if (result.isError || result.error) throw new Error(JSON.stringify(result));
    }
    report("read_purchase: 16 KiB", (await interleave({ own: () => timed(readAgain) }, 200, 50)).own, "ms");
  } finally {
    await owner.close();
  }
}
