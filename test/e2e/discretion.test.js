import { copyFileSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe } from "vitest";
import { createClient } from "../../dist/index.js";
import { libraryOptions } from "../rig/callers.js";
import { openSocket } from "../rig/owner.js";
import { reaches, test, until } from "./fixtures.js";

const found = (seen, secrets) => secrets.filter((secret) => JSON.stringify(seen).includes(secret));

describe.concurrent("what an agent sees", () => {
  test("of another agent is hosts and amounts, by every route, while the owner sees all", async ({
    rig,
    newOwner,
    expect,
  }) => {
    const owner = await newOwner({ policy: { approval: { mode: "queue" } } });
    const [alice, bob] = [await owner.agent({ name: "alice" }), await owner.agent({ name: "bob" })];
    const socket = await openSocket(owner.file("agent/core.sock"), { channel: "rpc", agent: "bob" });
    await socket.call("follow");
    const tray = await owner.tray();

    const words = { intentId: "intent-of-alice", reason: "reason-of-alice" };
    const bought = await alice.fetch(`${rig.shop.url}/item?api_key=key-of-alice`, { ...words, responseMode: "file" });
    const { payment } = await reaches(alice, bought, "settled");
    const costly = `${rig.shop.url}/forecast`;
    const [denied, waiting] = [await alice.fetch(costly), await alice.fetch(`${costly}?q=query-of-alice`)];
    await tray.call("resolve", { id: denied.approvalId, verdict: "deny" });
    await owner.cli(["content", bought.receiptId, "--delete"]);
    await until(() => socket.notices.some(({ params }) => params.action === "delete_content"));
    const secrets = [
      ...["of-alice", "/item", "/forecast", "An item", bought.receiptId, payment.paymentId, payment.nonce],
      ...[payment.txRef, denied.approvalId, waiting.approvalId, waiting.receiptId],
    ];

    const seen = {
      receipts: await bob.receipts(),
      short: await bob.receipts({ full: false, agent: "alice" }),
      status: await bob.status(),
      approvals: (await bob.call("approve_pending", {})).approvals,
      events: socket.notices.splice(0),
    };
    expect(found(seen, secrets)).toEqual([]);
    expect(seen.short.at(-1)).toMatchObject({ url: rig.shop.url, agent: "alice", amountUsd: 0.01, withheld: true });
    expect(seen.approvals).toMatchObject([{ host: "127.0.0.1", amountUsd: 0.25, agent: "alice" }]);
    expect((await bob.call("list_receipts", { totalsBy: "agent" })).totals).toMatchObject([
      { key: "alice", spentUsd: 0.01 },
    ]);

    for (const search of [...secrets, rig.shop.payTo]) {
      const { totals } = await bob.call("list_receipts", { search, totalsBy: "host" });
      expect([search, await bob.receipts({ search }), totals]).toEqual([search, [], []]);
    }
    expect(await socket.call("knowsIntent", { intentId: words.intentId })).toBe(false);
    const lastPrice = async (agent) => (await agent.quote(`${rig.shop.url}/item`)).merchantHistory.lastPriceUsd;
    expect([await lastPrice(bob), await lastPrice(alice)]).toEqual([null, 0.01]);
    // A denial holds for every agent, and is still not theirs to name.
    const refused = await bob.fetch(costly);
    expect([refused.outcome, found([refused, await bob.receipts()], [denied.approvalId])]).toEqual([
      "approval_denied",
      [],
    ]);

    const commands = [
      ["receipts", "--all"],
      ["receipts", "--csv"],
      ["events", "--json"],
      ["status", "--json"],
    ];
    const outputs = () => Promise.all(commands.map(async (command) => (await owner.cli(command)).stdout));
    const ids = ["key-of-alice", bought.receiptId];
    expect((await outputs()).map((output) => found(output, ids))).toEqual([ids, ids, ids, [bought.receiptId]]);
    // As for a user who cannot reach the owner's socket.
    renameSync(owner.file("private/tray.sock"), owner.file("private/elsewhere"));
    const asAgent = await outputs();
    expect([found(asAgent, secrets), asAgent.every((output) => output.includes("127.0.0.1"))]).toEqual([[], true]);
    socket.close();
  });

  test("of its other clients leaves out what was asked with a query, a body or headers", async ({
    rig,
    newOwner,
    expect,
  }) => {
    const owner = await newOwner({ policy: { approval: { mode: "queue" } } });
    const [first, second] = [await owner.agent(), await owner.agent()];
    const own = { headers: { authorization: "Bearer first" }, reason: "secret-reason" };
    await first.fetch(`${rig.shop.url}/item?q=secret-bare`);
    await first.fetch(`${rig.shop.url}/tides`, { reason: "plain" });
    const { receiptId } = await first.fetch(`${rig.shop.url}/item?q=secret-query`, { ...own, intentId: "secret-id" });
    await first.fetch(`${rig.shop.url}/forecast?q=secret-query`, own);

    const view = async (agent) => [await agent.receipts(), await agent.call("approve_pending", {})];
    const secrets = ["secret-bare", "secret-query", "secret-id", "secret-reason"];
    expect([found(await view(first), secrets), found(await view(second), secrets)]).toEqual([secrets, []]);
    expect((await first.call("approve_pending", {})).approvals[0].resource).toContain("secret-query");
    expect([await second.receipts({ search: "secret" }), await second.receipts({ search: receiptId })]).toMatchObject([
      [],
      [{ receiptId, url: `${rig.shop.url}/item`, payment: { amountUsd: 0.01 }, withheld: true }],
    ]);
    expect(await second.receipts({ search: "plain" })).toMatchObject([{ url: `${rig.shop.url}/tides` }]);
  });
});

describe.concurrent("a key in an RPC URL", () => {
  const KEYS = ["path-key", "query-key", "user-key", "password-key", "next-key", "comment-key"];
  const keyed = ({ url, network }, path = "path-key") => ({
    networks: { [network]: { rpcUrl: `${url.replace("//", "//user-key:password-key@")}/v2/${path}?apikey=query-key` } },
  });

  async function start({ rig, newOwner, newRpc }) {
    const chain = { ...(await newRpc()), network: rig.chain.network };
    const owner = await newOwner({ policy: keyed(chain) });
    const text = `// It was https://rpc.example/comment-key\n${owner.policyText()}`;
    writeFileSync(owner.file("config.json"), text);
    await owner.cli(["status"]);
    return { owner, chain, text };
  }

  test("is shown nowhere, and a form never writes its mask back", async ({ rig, newOwner, newRpc, expect }) => {
    const { owner, chain, text } = await start({ rig, newOwner, newRpc });
    const tray = await owner.tray();
    const [masked] = (await tray.call("state")).policy.accepted.networks[chain.network].rpcUrl;
    expect(masked).toMatch(`${chain.url}/[hidden-`);
    const setUrls = (rpcUrl) =>
      tray.call("editPolicy", { edits: [{ path: ["networks"], value: { [chain.network]: { rpcUrl } } }] });
    await setUrls([masked, chain.url]);
    const saved = readFileSync(owner.file("config.json"), "utf8");
    expect([found(saved, KEYS), saved.includes("hidden")]).toEqual([found(text, KEYS), false]);
    await expect(setUrls(`${chain.url}/[hidden-000000]`)).rejects.toThrow("Give the whole URL");

    owner.edit(keyed(chain, "next-key"));
    const commands = [
      ["policy", "show"],
      ["policy", "show", "--json"],
      ["policy", "check", "--json"],
      ["policy", "accept"],
      ["doctor"],
    ];
    const shown = await Promise.all(commands.map((command) => owner.cli(command)));
    const state = await tray.call("state");
    expect(state.policy.changes).toMatchObject([{ key: `networks.${chain.network}.rpcUrl` }]);
    const log = readFileSync(owner.file("private/core.log"), "utf8");
    expect(found([shown.map(({ stdout, stderr }) => stdout + stderr), state, log], KEYS)).toEqual([]);

    owner.edit({ networks: { [chain.network]: { rpcUrl: masked } } });
    expect((await owner.cli(["policy", "check"])).stdout).toContain("Give the whole URL");
  });

  test("is not in a backup, and a restore finds it in config.json", async ({ rig, newOwner, newRpc, expect }) => {
    const { owner, chain, text } = await start({ rig, newOwner, newRpc });
    const backup = join(owner.home, "backup.db");
    await owner.cli(["backup", backup]);
    expect(found(readFileSync(backup, "latin1"), KEYS)).toEqual([]);

    const restore = async (config) => {
      await owner.cli(["stop"]);
      for (const name of readdirSync(owner.file("private")))
        if (name.startsWith("ledger.")) rmSync(owner.file("private", name));
      copyFileSync(backup, owner.file("private/ledger.db"));
      writeFileSync(owner.file("config.json"), config);
      return (await owner.cli(["status", "--json"])).json();
    };
    expect(await restore(text)).toMatchObject({
      policyEditPending: false,
      problems: [],
      networks: [{ readable: true }],
    });

    // Another key is an edit like any other, and turning it down writes no mask into the file.
    expect(await restore(owner.policyText(keyed(chain, "next-key")))).toMatchObject({ policyEditPending: true });
    const tray = await owner.tray();
    await tray.call("rejectPolicy", { fileHash: (await tray.call("state")).policy.fileHash });
    expect(readFileSync(owner.file("config.json"), "utf8")).not.toContain("hidden");
    expect((await tray.call("state")).policy).toMatchObject({ problem: null, changes: [] });
  });
});

test("a merchant's or an agent's words are inert in every output, and a body is untouched", async ({
  newOwner,
  newMerchant,
  expect,
}) => {
  const words = "a\u001b[2J\u009b31m\u202e\u{e0041}\r\nforged\u2028forged";
  const [owner, merchant] = [await newOwner(), await newMerchant({ description: words })];
  merchant.onPaid = async ({ url, ask, settle, deliver }) =>
    url === "/refuses" ? ask(words) : deliver(await settle(), words);
  const agent = await owner.agent({ name: words });
  const result = await agent.fetch(merchant.url, { reason: words, intentId: words });
  expect(result.body).toBe(words);

  const client = createClient(libraryOptions(owner, words));
  const views = [
    result.merchantText,
    await agent.quote(merchant.url),
    await agent.receipts(),
    await client.receipts({ totalsBy: "agent" }),
  ];
  const commands = [
    ["receipts"],
    ["receipts", "--csv"],
    ["receipts", "--by", "agent"],
    ["events"],
    ["doctor"],
    ["quote", merchant.url],
    ["fetch", `${merchant.url}/refuses`, "-o", "out"],
  ];
  const texts = await Promise.all(commands.map((command) => owner.cli(command)));
  const jsons = await Promise.all(
    [
      ["receipts", "--all"],
      ["receipts", "--json"],
    ].map((command) => owner.cli(command)),
  );
  const leaves = (value) =>
    typeof value === "object" && value ? Object.entries(value).flat().flatMap(leaves) : [String(value)];
  const outputs = [
    ...[...views, ...jsons.map(({ json }) => json())].map((view) => leaves(view).join("\n")),
    ...texts.map(({ stdout, stderr }) => (stdout + stderr).replace(/^\ufeff|\r(?=\n)/g, "")),
  ];
  for (const output of outputs) {
    expect(output).toContain("forged");
    expect(output).not.toMatch(/^forged|(?!\n)[\p{Cc}\p{Cf}\u2028]/mu);
  }

  const fetched = await owner.cli(["fetch", merchant.url, "--json"]);
  expect([fetched.json().body, /[\u009b\u202e\u{e0041}\u2028]/u.test(fetched.stdout)]).toEqual([words, false]);
  expect((await owner.cli(["fetch", merchant.url])).stdout).toBe(words);
});
