import type { Command } from "commander";
import { dollars } from "../ipc/display.ts";
import type { ServiceQuery, ServicesView, ServiceView } from "../ipc/services.ts";
import { findNetwork } from "../money/catalog.ts";
import { callingRows } from "./calling-rows.ts";
import { EXIT, fieldTable, type JsonOption, print, warn } from "./output.ts";
import { withReading } from "./reading.ts";
import { parseUsd } from "./request-flags.ts";

const DECISIONS = {
  would_pay: "would pay",
  would_ask: "would ask",
  would_deny: "would refuse",
  unknown: "needs a quote",
};
const PRICE_IS = { maximum: "up to ", minimum: "from " };

function describeService(service: ServiceView): string[] {
  const { url, method, priceUsd, priceIs, maxFeeUsd, network, decision, why, history, merchantText: text } = service;
  const price = priceUsd === null ? "not known" : `${priceIs ? PRICE_IS[priceIs] : ""}${dollars(priceUsd)}`;
  const lastPaid = history?.lastPriceUsd == null ? "" : `; last paid ${dollars(history.lastPriceUsd)} here`;
  const rows = fieldTable([
    ["It says", [text.name, text.description].filter(Boolean).join(": ")],
    ["Its tool", text.tool],
    ...callingRows(text),
    ["Price", network ? `${price} on ${findNetwork(network)?.name ?? network}` : price],
    ["Network fee", maxFeeUsd && `up to ${dollars(maxFeeUsd)}, included in the price`],
    ["Policy", why ? `${DECISIONS[decision]}. ${why}` : DECISIONS[decision]],
    ["Before", history && `this host delivered ${history.delivered} and failed ${history.failed}${lastPaid}`],
  ]);
  return [method ? `${method} ${url}` : url, ...rows.map((row) => `  ${row}`), ""];
}

function describe({ services, next }: ServicesView): string[] {
  if (services.length === 0) return [next.replaceAll("`origin`", "--origin")];
  return [...services.flatMap(describeService), "Anyone can write a listing. `purser quote URL` gives the live price."];
}

export function addFind(program: Command): void {
  program
    .command("find")
    .description("search the policy's catalogs and your past purchases for a paid service")
    .argument("[words...]", "what it should do")
    .option("--max-usd, --max-price-usd <dollars>", "leave out what is listed at more", parseUsd)
    .option("--origin <site>", "read this site's own list of services")
    .option("--json", "print JSON")
    .action(async (words: string[], options: JsonOption & Omit<ServiceQuery, "query">, command: Command) => {
      const { maxPriceUsd, origin } = options;
      const query = words.join(" ");
      if (query.trim() === "" && origin === undefined) command.error("error: give some words, or --origin");
      const found = await withReading(({ find }) => find({ query, maxPriceUsd, origin }));
      print(found, options, describe);
      if (!options.json) for (const warning of found.warnings) warn(warning);
      if (found.denyCode) process.exitCode = EXIT.refused;
    });
}
