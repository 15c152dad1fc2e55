import { hash } from "node:crypto";
import { CALLERS, INTERFACES, libraryOptions } from "../rig/callers.js";
import { allSettled, buyInAnotherProcess, postJson, test, until, usdc } from "./purchases.js";

/** `SEED=123` deals other users, interfaces and sizes, in another order. */
const SEED = process.env.SEED ?? "1";

const USERS = ["ann", "bob", "cyd", "dee"];

/**
 * Each round has one order for each interface, and one of these blows, aimed at the first order. The other three are
 * hit wherever they happen to be. Every blow is dealt whatever the seed, so no run passes for want of trouble.
 */
const BLOWS = [
  ...["asked", "sent", "settled", "half delivered", "received"].map((moment) => ({ moment, kills: ["core"] })),
  { moment: "half delivered", kills: ["client"] },
  { moment: "sent", kills: ["client"] },
  // The core is killed once it has stored the answer that its dead client never had.
  ...INTERFACES.map((through) => ({ moment: "settled", kills: ["client", "core"], through })),
];

function deal() {
  let draws = 0;
  const draw = () => Number.parseInt(hash("sha256", `${SEED} ${draws++}`).slice(0, 8), 16);
  const shuffle = (items) =>
    items
      .map((item) => [draw(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  return shuffle(BLOWS).map((blow, round) => {
    const users = shuffle(USERS);
    const orders = shuffle(INTERFACES)
      .sort((a, b) => (b === blow.through) - (a === blow.through))
      .map((through, index) => {
        // Two users send the same request but for their Authorization. Four could leave three uncollected, which asks the owner.
        const [path, user, intentId] = [`/${round}/${index % 2}`, users[index], `order-${round}-${index}`];
        const request = { ...postJson('{"q":"tides"}', { authorization: `Bearer ${user}` }), intentId };
        const goods = `${intentId} for ${user}\n`.repeat(draw() % 3 === 0 ? 50_000 : 4);
        return { through, path, intentId, request, goods, answers: [], nonces: new Set(), sales: 0 };
      });
    return { blow, orders };
  });
}

test(`however the core and its clients are killed, each user pays once and keeps their own answer (seed ${SEED})`, async ({
  newScene,
  expect,
}) => {
  const rounds = deal();
  const orders = rounds.flatMap((round) => round.orders);
  const orderOf = ({ url, headers }) =>
    orders.find(({ path, request }) => path === url && request.headers.authorization === headers.authorization);
  let reach = async () => {};

  const { owner, seller, url } = await newScene({
    through: null,
    async onUnpaid(exchange) {
      await reach(orderOf(exchange), "asked");
      exchange.ask();
    },
    async serve(sale) {
      const order = orderOf(sale);
      if (!order) return sale.send();
      order.sales++;
      await reach(order, "settled");
      const [response, half] = [sale.stream(), order.goods.length / 2];
      response.write(order.goods.slice(0, half));
      await reach(order, "half delivered");
      response.end(order.goods.slice(half));
    },
  });
  const sell = seller.onPaid;
  seller.onPaid = async (exchange) => {
    orderOf(exchange)?.nonces.add(exchange.payment.payload.authorization.nonce);
    await reach(orderOf(exchange), "sent");
    await sell(exchange);
  };

  let { front } = await CALLERS.HTTP(owner);
  let model = await CALLERS.MCP(owner);
  const [library, commandLine] = [await CALLERS["the library"](owner), await CALLERS["the command line"](owner)];
  /** Only the owner sees every client's intentIds. */
  const deliveredIntents = async () => {
    const listed = await owner.cli(["receipts", "--json", "--outcome", "paid_delivered", "--limit", "200"]);
    return listed.json().receipts.map(({ intentId }) => intentId);
  };

  /** Every client is a process of its own, which the signal kills with SIGKILL. */
  async function attempt(order, signal) {
    const [target, { request }] = [url + order.path, order];
    const ways = {
      MCP() {
        signal?.addEventListener("abort", () => process.kill(model.transport.pid, "SIGKILL"));
        return model.buy(target, request);
      },
      "the library": () => buyInAnotherProcess(owner, { options: libraryOptions(owner), url: target, request }, signal),
      HTTP: () => buyInAnotherProcess(owner, { front, url: target, request }, signal),
      "the command line": () => commandLine.buy(target, { ...request, signal }),
    };
    const result = await ways[order.through]().catch(() => ({}));
    if (result.status === 200 && result.body !== undefined) order.answers.push(result.body);
  }

  const dealt = [];
  for (const { blow, orders } of rounds) {
    const [victim] = orders;
    const client = new AbortController();
    reach = async (order, moment) => {
      if (order !== victim || moment !== blow.moment || dealt.includes(blow)) return;
      dealt.push(blow);
      if (blow.kills[0] === "core") return owner.killCore();
      client.abort();
      await victimsCall;
    };
    const victimsCall = attempt(victim, client.signal);
    const calls = Promise.all(orders.slice(1).map((order) => attempt(order)));
    await victimsCall;
    await reach(victim, "received");
    if (client.signal.aborted) {
      await until(async () => (await deliveredIntents()).includes(victim.intentId));
      if (blow.kills.includes("core")) await owner.killCore();
    }
    await calls;

    if (blow.kills.includes("core")) ({ front } = await CALLERS.HTTP(owner));
    if (client.signal.aborted && victim.through === "MCP") model = await CALLERS.MCP(owner);
    await Promise.all(orders.filter(({ answers }) => answers.length === 0).map((order) => attempt(order)));
  }
  expect
    .soft(
      BLOWS.filter((blow) => !dealt.includes(blow)),
      "blows that were never dealt",
    )
    .toEqual([]);

  // An answer has fully arrived if a caller had all of it, or if a receipt says that it was delivered.
  await owner.killCore();
  const delivered = await deliveredIntents();
  const arrived = orders.filter(({ answers, intentId }) => answers.length > 0 || delivered.includes(intentId));
  const sure = rounds.flatMap(({ blow, orders }) => {
    if (!blow.kills.includes("core")) return orders;
    return blow.kills.includes("client") || blow.moment === "received" ? orders[0] : [];
  });
  const ids = (some) => some.map(({ intentId }) => intentId);
  expect.soft(ids(sure.filter((order) => !arrived.includes(order))), "answers that never arrived").toEqual([]);

  const requests = seller.requests.length;
  const lost = [];
  for (const order of arrived) {
    const { body, replayed } = await library.buy(url + order.path, order.request);
    if (replayed) order.answers.push(body);
    else lost.push(order);
  }
  expect.soft(ids(lost), "answers that cannot be had again").toEqual([]);
  expect.soft(seller.requests.length, "requests to the merchant").toBe(requests);

  const misled = orders.filter(({ answers, goods }) => answers.some((answer) => answer !== goods));
  expect.soft(ids(misled), "orders that got an answer other than their own").toEqual([]);
  const twice = orders.filter(({ nonces, sales }) => nonces.size > 1 || sales > 1);
  expect.soft(ids(twice), "orders that were signed or paid twice").toEqual([]);
  expect.soft(await owner.paid(), "what left the wallet").toBe(usdc(0.01) * BigInt(orders.length));

  await allSettled(model);
  expect.soft((await model.status()).autoDenied, "blocked hosts").toEqual([]);
  expect.soft((await model.buy(`${url}/afterwards`)).outcome).toBe("paid_delivered");
  expect((await owner.cli(["verify", "--chain", "--json"])).json()).toMatchObject({ ok: true, chain: { ok: true } });
});
