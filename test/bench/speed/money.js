import { join } from "node:path";
import { seedHistory } from "../../rig/history.js";
import { startRig } from "../../rig/index.js";
import { startInternet } from "../../rig/internet.js";
import { createOwner, until } from "../../rig/owner.js";
import { startRelayers } from "../../rig/relayers.js";
import { createReserve, newAddress } from "../../rig/reserve.js";
import { interleave, report, timed } from "../measure.js";

async function succeeding(command) {
  const result = await command;
  if (result.code !== 0) throw new Error(result.stderr);
  return result;
}

const once = async (label, work) => report(label, (await timed(work)) / 1000, "s");

async function typical(label, work) {
  report(label, (await interleave({ own: () => timed(work) }, 3, 1)).own / 1000, "s");
}

/** Each step waits for the local chain, which mines a block a second. */
async function reserve(rig, env) {
  const owner = await createOwner(rig.chain, { env, funds: 0 });
  try {
    await startRelayers(owner, [rig.facilitator]);
    await succeeding(owner.unlocked(["backup", "first.age", "--with-keys", "--yes"]));
    await once("reserve create, with two years of draws", () => createReserve(owner, rig.chain));
    const buy = () => succeeding(owner.cli(["fetch", `${rig.shop.url}/tides`]));
    await once("A payment that needs the day's draw", buy);
    await typical("  beside one that does not", buy);
    await typical("reserve show", () => succeeding(owner.cli(["reserve", "show"])));
    await once("reserve home", () => succeeding(owner.cli(["reserve", "home", "--yes"])));
    const withdraw = ["wallet", "withdraw", "--to", newAddress(), "--amount", "0.10", "--yes"];
    await once("wallet withdraw, by a relayer", () => succeeding(owner.unlocked(withdraw)));
  } finally {
    await owner.close();
  }
}

async function books({ chain }, env, count) {
  const [owner, clean] = [await createOwner(chain, { env }), await createOwner(chain, { env, key: null })];
  try {
    const statement = async () => (await succeeding(owner.cli(["statement", "--json"]))).json().sections[0];
    // In a block that is deep by now, so that the core does not look for their transfers.
    const place = { days: 0, end: Date.now(), block: 1, perBlock: count, payer: owner.address.toLowerCase() };
    await seedHistory(owner.dataDir, count, place);
    await until(async () => (await statement())?.lines.some((line) => line.count === count), 60_000);

    const of = `${count.toLocaleString("en-US")} payments`;
    await typical(`statement of ${of}`, statement);
    const file = join(owner.home, "recovery.age");
    await succeeding(owner.unlocked(["backup", "first.age", "--with-keys", "--yes"]));
    await once(`backup --with-keys of ${of}`, () =>
      succeeding(owner.unlocked(["backup", file, "--with-keys", "--yes"])),
    );
    const secrets = ["--key-file", join(clean.home, "wallet.key"), "--passphrase-file", join(owner.home, "passphrase")];
    await once(`restore of ${of}`, () => succeeding(clean.cli(["restore", file, ...secrets, "--yes"])));
  } finally {
    await Promise.all([owner.close(), clean.close()]);
  }
}

/** The owner's commands for their money, each from its start to its end. */
export async function money() {
  const [rig, internet] = await Promise.all([startRig(), startInternet()]);
  try {
    await reserve(rig, internet.env);
    for (const count of [100, 100_000]) await books(rig, internet.env, count);
  } finally {
    for (const part of [rig, internet]) part.stop();
  }
}
