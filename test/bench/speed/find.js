import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { itemOn, startCatalog } from "../../rig/catalog.js";
import { interleave, median, pay, report, reportRatio, richOwner, timed } from "../measure.js";

const LISTINGS = 20_000;
const COMMON = "data price token search wallet market image weather news report score chain".split(" ");
const QUERIES = {
  "a rare word": "word1234",
  "two common words": "weather report",
  "a sentence of common words": "search for the market price data of a token on any chain",
};

/** Each listing has four of a dozen common words, so any one of those matches over a quarter of the catalog. */
function itemAt(chain, n) {
  const noise = hash("sha256", String(n), "buffer");
  const common = [0, 1, 2, 3].map((at) => COMMON[noise[at] % COMMON.length]);
  const rare = Array.from({ length: 12 }, (_, at) => `word${noise.readUInt16BE(4 + 2 * at) % 5000}`);
  return itemOn(chain, `https://api.shop${n % 1500}.example/v1/${common[0]}/${n}`, [...common, ...rare].join(" "));
}

/** What a large catalog costs a search, and a payment that is made while it is read. */
export async function find({ chain, merchant }) {
  const catalog = await startCatalog(Array.from({ length: LISTINGS }, (_, n) => itemAt(chain, n)));
  const owner = await richOwner(chain);
  try {
    const agent = await owner.agent();
    const search = (query) => agent.call("find_services", { query });
    const buy = () => timed(() => pay(agent, merchant));
    const { alone } = await interleave({ alone: buy }, 300, 300);

    await (await owner.tray()).call("editPolicy", { edits: [{ path: ["catalogs"], value: [catalog.url] }] });
    const during = [];
    const refreshMs = await timed(async () => {
      while (!catalog.requests.at(-1)?.url.endsWith(`offset=${LISTINGS - 500}`)) during.push(await buy());
    });
    reportRatio("Paid call during a refresh / alone", median(during), alone, "ms", { atMost: 2 });
    report("  the refresh took", refreshMs / 1000, "s");

    report("First search, which starts its thread", await timed(() => search("weather")), "ms");
    for (const [name, query] of Object.entries(QUERIES)) {
      const { services, warnings } = await search(query);
      if (services.length === 0 || warnings.length > 0) throw new Error(`The search for ${name} failed: ${warnings}`);
      const { ms } = await interleave({ ms: () => timed(() => search(query)) }, 30, 5);
      reportRatio(`Search of 20,000 listings, ${name} / 50 ms`, ms, 50, "ms", { atMost: 1 });
    }
    await owner.cli(["stop"]);
    report("The index on disk", statSync(owner.file("private/services.db")).size / 2 ** 20, "MiB");
  } finally {
    await owner.close();
    catalog.stop();
  }
}
