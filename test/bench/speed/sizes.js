import { interleave, nextUrl, reportRatio, richOwner, timed } from "../measure.js";
import { waysIn } from "./ways-in.js";

const post = (bytes) => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify({ text: "é tide ".repeat(bytes / 8) }),
});

/** Each gives a query for the merchant, a request, and the number of rounds. */
const CASES = {
  "an answer of 24 KiB": ["kib=24", () => ({}), 100],
  "an answer of 700 KiB": ["kib=700", () => ({}), 30],
  "an answer of 12 MiB": ["mib=12", () => ({}), 7],
  "a POST of 2 KB": ["", () => post(2000), 100],
  "a POST of 600 KB": ["", () => post(600_000), 30],
  "a stream of 20 events": ["events=20", () => ({}), 60],
  "a stream of 2,000 events": ["events=2000", () => ({}), 15],
  "a named purchase": ["", () => ({ intentId: crypto.randomUUID() }), 100],
};

/** Other sizes and kinds of call, through each way in, against the official client. */
export async function sizes({ chain, merchant }) {
  const owner = await richOwner(chain);
  try {
    const { ways } = await waysIn(owner);
    for (const [name, [query, requestOf, rounds]] of Object.entries(CASES)) {
      const arms = Object.entries(ways).map(([way, buy]) => [
        way,
        () => {
          const [url, request] = [`${nextUrl(merchant)}&${query}`, requestOf()];
          return timed(() => buy(url, request));
        },
      ]);
      const { official, ...own } = await interleave(Object.fromEntries(arms), rounds, Math.ceil(rounds / 2));
      for (const [way, ms] of Object.entries(own)) reportRatio(`${way}: ${name} / official`, ms, official, "ms");
    }
  } finally {
    await owner.close();
  }
}
