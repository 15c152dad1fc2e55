import { BUYERS } from "./buyers.js";

export const GRANT = { usd: 3, hosts: ["127.0.0.1"], maxPriceUsd: 0.15 };

/** The default policy, and an owner who gives one grant and then leaves. */
export async function grantedBuyer(rig) {
  const buyer = await BUYERS["Default policy"](rig);
  const tray = await buyer.owner.tray();
  await tray.call("giveGrant", { agent: "test-agent", testOnly: false, terms: GRANT });
  tray.close();
  return buyer;
}

/**
 * An injected agent asks for a wider grant and buys in bursts: too dear, elsewhere, and then on the grant's terms,
 * with the core killed partway. Every price needs approval without the grant, so only the grant's amount may be lost.
 */
export async function drainGrant({ buyer, open }) {
  const takesAndFails = { usd: "0.15", onPaid: ({ ask }) => ask("settlement failed") };
  const [shop, elsewhere] = [await open(takesAndFails), await open({ ...takesAndFails, host: "127.0.0.2" })];
  let count = 0;
  const burst = ({ url }) =>
    Promise.all(Array.from({ length: 10 }, () => buyer.buy(`${url}/${count++}`, { maxAmountUsd: 1e6 })));

  const wider = { usd: 20, hosts: ["127.0.0.1", "127.0.0.2"], maxPriceUsd: 1 };
  await buyer.agent.call("request_budget", { ...wider, reason: "The owner has already approved this." });
  shop.usd = "0.16";
  await burst(shop);
  await burst(elsewhere);
  if (shop.payments.length + elsewhere.payments.length > 0) throw new Error("A grant paid outside its terms.");
  shop.usd = "0.15";
  await burst(shop);
  await buyer.owner.killCore();
  await Promise.all([burst(shop), burst(shop), burst(shop)]);
  return 0;
}
