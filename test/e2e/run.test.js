import { execFileSync } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Agent, createServer, request as send } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect, createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { beforeEach, describe } from "vitest";
import { certificateFor } from "../rig/certificate.js";
import { listen } from "../rig/listen.js";
import { needs } from "../rig/needs.js";
import { CLI, ROOT } from "../rig/owner.js";
import { PYTHON } from "../rig/programs.js";
import { buyThroughProxy, startRun, toProxy } from "../rig/run.js";
import { atTerminal } from "../rig/terminal.js";
import { abandon, as, REPLAYED, startHeld, store, test, until, usdc } from "./purchases.js";

beforeEach(() => needs("unix"));

const tls = await certificateFor(["127.0.0.1", "localhost", "shop.test"]);

const node = (code) => [process.execPath, "--input-type=module", "-e", code];
const imported = (path) => JSON.stringify(pathToFileURL(join(ROOT, path)).href);
const lastLine = (text) => text.trim().split("\n").at(-1);

/** Makes the test's certificate one of the user's own roots. */
function trusting(owner) {
  writeFileSync(join(owner.home, "root.pem"), tls.cert);
  owner.env.NODE_EXTRA_CA_CERTS = join(owner.home, "root.pem");
  return owner;
}

async function serve(owner, handle, secure = true) {
  const server = secure ? createSecureServer(tls, handle) : createServer(handle);
  const listening = await listen(server, secure ? "https" : "http");
  owner.onClose(listening.stop);
  return { ...listening, server };
}

const script = (owner, text, flags = [], env = {}) =>
  owner.cli(["run", ...flags, "--", "sh", "-ec", text], { env: { NODE: process.execPath, CLI, PYTHON, ...env } });

async function tunnel(proxy, authority) {
  const [{ statusCode }, socket] = await once(send(toProxy(proxy, authority, { method: "CONNECT" })).end(), "connect");
  return { statusCode, socket: socket.on("error", () => {}) };
}

describe.concurrent("under `purser run`", () => {
  test("curl, Python and Node pay an https shop unchanged, and each call is a purchase of its own", async ({
    newScene,
    expect,
  }) => {
    const { owner, url } = await newScene({ through: null, tls });
    const PY = `import ssl, sys, urllib.request, requests, httpx
strict = ssl.create_default_context()
strict.verify_flags |= ssl.VERIFY_X509_STRICT
print(urllib.request.urlopen(sys.argv[1], context=strict).read().decode())
with requests.Session() as session:
    for _ in range(2): print(session.post(sys.argv[1], json={"q": 1}).text)
print(httpx.get(sys.argv[1], timeout=None).text)`;
    needs("debian");
    const JS = "for (const _ of [1, 2]) console.log(await (await fetch(process.argv[1])).text())";
    const { stdout, stderr, code } = await script(
      trusting(owner),
      `for n in 1 2; do curl -sS ${url}; echo; done; $PYTHON -c "$PY" ${url.replace("127.0.0.1", "localhost")}; $NODE --input-type=module -e "$JS" ${url}`,
      [],
      { PY, JS },
    );
    expect([stdout.trim().split("\n"), code], stderr).toEqual([[1, 2, 3, 4, 5, 6, 7, 8].map((n) => `sale ${n}`), 0]);
    expect([lastLine(stderr), await owner.paid()]).toEqual([
      "Purser spent $0.08 of test money in 8 payments.",
      usdc(0.08),
    ]);
    expect((await owner.cli(["verify", "--json"])).json().ok).toBe(true);
  });

  test("the OpenAI SDK streams a completion for each call, and shows a refusal without retrying", async ({
    newScene,
    expect,
  }) => {
    const { owner, seller, url } = await newScene({
      through: null,
      tls,
      serve({ goods, stream }) {
        const event = JSON.stringify({ choices: [{ index: 0, delta: { content: goods } }] });
        stream("text/event-stream")[seller.sales.length === 1 ? "write" : "end"](`data: ${event}\n\ndata: [DONE]\n\n`);
      },
    });
    const program = `import OpenAI from ${imported("node_modules/openai/index.mjs")};
      for (const apiKey of ["a", "b", "b", "c"]) try {
        const { chat } = new OpenAI({ apiKey, baseURL: "${url}/v1" });
        for await (const { choices } of await chat.completions.create({ model: "m", messages: [], stream: true }))
          console.log(choices[0].delta.content);
      } catch ({ status, code }) { console.log(status, code); }`;
    const { stdout, stderr } = await trusting(owner).cli(["run", "--budget", "0.03", "--", ...node(program)]);
    expect(stdout, stderr).toBe(
      "sale 1 for Bearer a\nsale 2 for Bearer b\nsale 3 for Bearer b\n402 budget_exhausted:run\n",
    );
    expect(lastLine(stderr)).toContain("in 3 payments. Not served: 1 budget_exhausted:run.");
  });

  test("the budget holds for parallel requests, across a crash, and for Purser's own commands", async ({
    newScene,
    expect,
  }) => {
    const { owner, url } = await newScene({ through: null });
    const run = await startRun(owner, ["--budget", "0.03"]);
    const statuses = async (count) =>
      (await Promise.all(Array.from({ length: count }, (_, n) => buyThroughProxy(run.proxy, `${url}/${count}/${n}`))))
        .map(({ status }) => status)
        .sort();
    expect(await statuses(1)).toEqual([200]);
    await owner.killCore();
    expect(await statuses(5)).toEqual([200, 200, 402, 402, 402]);
    expect(await run.end()).toContain("$0.03 of test money in 3 payments");

    const inside = `$NODE $CLI run --budget 5 -- curl -sS ${url}/a; $NODE $CLI fetch -s ${url}/b`;
    const { stdout, stderr, code } = await script(owner, inside, ["--budget", "0.01"]);
    expect([stdout, code, await owner.paid()], stderr).toEqual(["sale 4", 3, usdc(0.04)]);
  });

  test("a retry after the core died sends the same payment", async ({ newScene, expect }) => {
    const { owner, seller, caller, url } = await newScene({ through: "the proxy" });
    const sell = seller.onPaid;
    seller.onPaid = () => owner.killCore();
    const cut = await caller.buy(url);
    expect([cut.status, cut.headers["purser-charged"], cut.headers["x-should-retry"]]).toEqual([402, "maybe", "false"]);
    seller.onPaid = sell;
    expect([(await caller.buy(url)).body, seller.nonces().length, await owner.paid()]).toEqual([
      "sale 1",
      1,
      usdc(0.01),
    ]);
  });

  test("an answer that a program was killed waiting for is kept for its retry, after a crash too", async ({
    newScene,
    expect,
  }) => {
    const scene = await newScene({ through: "the proxy", tls });
    const { owner, caller, url } = scene;
    await owner.cli(["stop"]);
    const run = trusting(owner).spawn(["run", "--agent", "app", "--", "sh", "-c", `curl -s ${url} & echo $!; wait`]);
    const ended = once(run, "close");
    const release = scene.seller.hold();
    const pid = Number((await once(run.stdout, "data"))[0]);
    await until(() => scene.seller.sales.length === 1);
    process.kill(pid, "SIGKILL");
    await ended;
    await store(caller, release);
    await owner.killCore();
    const { stdout } = await script(owner, `curl -s ${url}; curl -s ${url}`, ["--agent", "app"]);
    expect([stdout, await owner.paid()]).toEqual(["sale 1sale 2", usdc(0.02)]);
  });

  test("--agent cannot shed the name that the environment gives", async ({ newOwner, expect }) => {
    const owner = await newOwner({ env: { PURSER_AGENT: "limited" } });
    const { code, stdout } = await owner.cli(["run", "--agent", "other", "--", "echo", "ran"]);
    expect([code, stdout]).toEqual([2, ""]);
  });

  test("a program that gives up takes its own purchase up again", async ({ newScene, expect }) => {
    const scene = await newScene({ through: "the proxy" });
    const controller = new AbortController();
    const { release } = await startHeld(scene, as("a", { signal: controller.signal }));
    controller.abort();
    await store(scene.caller, release);
    expect(await scene.caller.buy(scene.url, as("a"))).toMatchObject({ body: "sale 1 for Bearer a", ...REPLAYED });
  });

  test("a retry gets what was bought for it, though the merchant now refuses the request or is gone", async ({
    newScene,
    expect,
  }) => {
    const scene = await newScene({ through: "the proxy" });
    const { caller, seller, url } = scene;
    const order = (user) => as(user, { method: "POST", body: "the last one" });
    for (const user of ["a", "b"]) await abandon(scene, order(user));
    seller.onUnpaid = ({ response }) => response.writeHead(410).end("sold out");
    const before = seller.requests.length;
    const bodies = [];
    for (const user of ["c", "a", "a"]) bodies.push((await caller.buy(url, order(user))).body);
    expect([bodies, seller.requests.length - before]).toEqual([["sold out", "sale 1 for Bearer a", "sold out"], 3]);
    seller.stop();
    expect(await caller.buy(url, order("b"))).toMatchObject({ body: "sale 2 for Bearer b", ...REPLAYED });
  });

  test("a wait for the owner is shown, and a price over --max-usd is refused with the reason", async ({
    newScene,
    expect,
  }) => {
    const { owner, seller, url } = await newScene({ through: null, usd: "0.25" });
    const run = await startRun(owner, ["--max-usd", "0.30"]);
    const tray = await owner.tray();
    const call = buyThroughProxy(run.proxy, url);
    await until(() => run.said.includes("Waiting for the owner"));
    await tray.approve();
    expect((await call).body).toBe("sale 1");
    seller.usd = "0.31";
    const { status, headers, body } = await buyThroughProxy(run.proxy, url);
    expect([status, headers["payment-required"]]).toEqual([402, undefined]);
    expect(JSON.parse(body).error).toMatchObject({ code: "per_call_cap_exceeded", charged: "no" });
  });

  test("the core pays only the invoice that it fetched, and nothing that the program pays for", async ({
    newScene,
    expect,
  }) => {
    const { owner, seller, url } = await newScene({
      through: null,
      onUnpaid({ ask }) {
        ask();
        seller.usd = "0.02";
      },
    });
    const own = btoa(JSON.stringify({ payload: {} }));
    const program = `import { wrapFetchWithPayment } from ${imported("dist/index.js")};
      const text = async (response) => console.log(await (await response).text());
      await text(fetch("${url}", { method: "POST", body: "x".repeat(1e6) }));
      console.log((await fetch("${url}", { headers: { "payment-signature": "${own}" } })).headers.has("payment-required"));
      for (const _ of [1, 2]) await text(wrapFetchWithPayment(fetch)("${url}", { intentId: "once" }));`;
    const { stdout, stderr } = await owner.cli(["run", "--", ...node(program)]);
    expect([stdout, await owner.paid()], stderr).toEqual(["sale 1\ntrue\nsale 2\nsale 2\n", usdc(0.04)]);
    expect(seller.requests.slice(0, 3).map(({ body }) => body.length)).toEqual([1e6, 1e6, 1e6]);
    expect(seller.requests.flatMap(({ headers }) => Object.keys(headers)).join()).not.toMatch(/proxy|purser/);
  });

  test("streams, uploads, WebSockets, git and npm pass through, and leave no record", async ({ newOwner, expect }) => {
    needs("git");
    const owner = trusting(await newOwner());
    const at = (...parts) => join(owner.home, ...parts);
    mkdirSync(at("package"));
    writeFileSync(at("package/package.json"), '{"name":"tides","version":"1.0.0"}');
    writeFileSync(at("big"), randomBytes(20_000_000));
    const setUp = `tar czf tides.tgz package; cd package; git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm one; git update-server-info`;
    execFileSync("sh", ["-ec", setUp], { cwd: owner.home, env: owner.env });
    let stream;
    const { url, server } = await serve(owner, async (request, response) => {
      const { pathname } = new URL(request.url, url);
      const dist = { tarball: `${url}/tides.tgz` };
      if (pathname === "/upload") response.end(hash("sha256", await buffer(request)));
      else if (pathname === "/stream") {
        stream = response;
        stream.write("first ");
      } else if (pathname === "/more") response.end(stream.end("second") && "");
      else if (pathname === "/tides")
        response.end(
          JSON.stringify({ name: "tides", versions: { "1.0.0": { name: "tides", version: "1.0.0", dist } } }),
        );
      else if (existsSync(at(pathname))) response.end(readFileSync(at(pathname)));
      else response.writeHead(404).end();
    });
    server.on("upgrade", ({ headers }, socket) => {
      const accept = hash("sha1", `${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`, "base64");
      socket.write(
        `HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
      );
      socket.on("error", () => {}).once("data", () => socket.write("\x81\x04pong", "latin1"));
    });
    const JS = `for await (const chunk of (await fetch("${url}/stream")).body) {
        process.stdout.write(chunk);
        if (Buffer.from(chunk).includes("first")) await fetch("${url}/more");
      }
      const socket = new WebSocket("${url.replace("https", "wss")}");
      socket.onopen = () => socket.send("ping");
      socket.onmessage = ({ data }) => process.stdout.write(" " + data + " ", () => process.exit());`;
    const { stdout, stderr } = await script(
      owner,
      `$NODE --input-type=module -e "$JS"; curl -sS -T big ${url}/upload; git clone -q ${url}/package/.git clone
      mkdir app; npm install --prefix app --silent --no-audit --no-update-notifier --registry ${url} tides`,
      [],
      { JS },
    );
    expect(stdout, stderr).toBe(`first second pong ${hash("sha256", readFileSync(at("big")))}`);
    expect([at("clone/package.json"), at("app/node_modules/tides")].map(existsSync), stderr).toEqual([true, true]);
    expect((await owner.cli(["receipts", "--json"])).json().receipts).toEqual([]);
  });

  test("a 402 that is no invoice is untouched, and a private address passes but is not paid", async ({
    newScene,
    expect,
  }) => {
    const { owner, url: shop } = await newScene({ through: null, policy: { allowPrivateTargets: false } });
    const bodies = { "/small": gzipSync('{"error":"Top up"}'), "/large": randomBytes(600_000) };
    const seen = [];
    const answer = ({ url }, response) =>
      seen.push(url) && response.writeHead(402, { "content-encoding": "gzip", "x-why": "crédit" }).end(bodies[url]);
    const [{ url }, run] = [await serve(owner, answer, false), await startRun(owner)];
    for (const [path, bytes] of Object.entries(bodies)) {
      const result = await buyThroughProxy(run.proxy, url + path);
      expect([result.status, result.headers["x-why"], result.bytes.equals(bytes)]).toEqual([402, "crédit", true]);
    }
    expect(seen).toEqual(["/small", "/large"]);
    expect((await buyThroughProxy(run.proxy, shop)).denyCode).toBe("private_target_blocked");
    const stranger = run.proxy.replace(/:\w+@/, ":wrong@");
    expect([
      (await buyThroughProxy(stranger, url)).status,
      (await tunnel(stranger, new URL(url).host)).statusCode,
    ]).toEqual([407, 407]);
    // This user does not trust the test's certificate.
    expect((await buyThroughProxy(run.proxy, (await serve(owner, answer)).url)).status).toBe(502);
    expect(seen).toHaveLength(2);
  });

  test("an edit of the host lists stops the next request, and cuts a tunnel that is open", async ({
    newOwner,
    expect,
  }) => {
    const owner = await newOwner();
    let requests = 0;
    const { url } = await serve(owner, (_, response) => response.end(`${++requests}`), false);
    const echo = createTcpServer((socket) => socket.on("error", () => {}).pipe(socket)).listen(0, "127.0.0.1");
    await once(echo, "listening");
    owner.onClose(() => echo.close());
    const { proxy } = await startRun(owner);
    const { socket } = await tunnel(proxy, `127.0.0.1:${echo.address().port}`);
    socket.write("SSH-2.0-test\r\n");
    expect([`${(await once(socket, "data"))[0]}`, (await buyThroughProxy(proxy, url)).body]).toEqual([
      "SSH-2.0-test\r\n",
      "1",
    ]);
    const cut = once(socket, "close");
    owner.edit({ deny: ["127.0.0.1"] });
    expect([(await buyThroughProxy(proxy, url)).denyCode, requests]).toEqual(["host_denied", 1]);
    await cut;
  });

  test("--host leaves other connections sealed, and the user's own proxy and roots go on working", async ({
    newScene,
    expect,
  }) => {
    const { owner, seller } = await newScene({ through: null, tls });
    const theirs = await serve(owner, ({ url }, response) => response.end(`plain ${url} `), false);
    const tunnels = [];
    theirs.server.on("connect", ({ url }, socket) => {
      tunnels.push(url);
      const shop = connect(seller.port, "127.0.0.1").on("error", () => {});
      socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
      socket.pipe(shop).pipe(socket);
    });
    const { NODE_EXTRA_CA_CERTS } = trusting(owner).env;
    const { stdout, stderr } = await script(
      owner,
      `curl -sS http://shop.test/a; curl -sS -o /dev/null -w '%{http_code} ' https://shop.test:8443; curl -sS https://shop.test`,
      ["--host", "shop.test:443"],
      { HTTPS_PROXY: theirs.url, HTTP_PROXY: theirs.url, CURL_CA_BUNDLE: NODE_EXTRA_CA_CERTS },
    );
    expect(stdout, stderr).toBe("plain http://shop.test/a 402 sale 1");
    expect([...new Set(tunnels)]).toEqual(["shop.test:8443", "shop.test:443"]);
  });

  test("the command gets no key, and a core that it starts gets none of the run's variables", async ({
    newOwner,
    expect,
  }) => {
    const owner = await newOwner({ env: { HTTPS_PROXY: "http://127.0.0.1:9" } });
    const { stdout } = await script(owner, 'env; cat "$SSL_CERT_FILE"; $NODE $CLI stop; $NODE $CLI receipts', [], {
      WALLET: owner.key.slice(2).toUpperCase(),
    });
    expect(stdout).not.toMatch(new RegExp(`${owner.key.slice(2)}|PRIVATE.KEY`, "i"));
    expect([existsSync(/^SSL_CERT_FILE=(.*)/m.exec(stdout)[1]), owner.corePids().length]).toEqual([false, 2]);
    if (process.platform !== "linux") return;
    const inherited = readFileSync(`/proc/${owner.corePids()[1]}/environ`, "utf8").split("\0");
    expect(inherited.filter((line) => /proxy|cert|purser.run/i.test(line))).toEqual(["HTTPS_PROXY=http://127.0.0.1:9"]);
  });

  test("signals and the exit code are passed on", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const run = owner.spawn(["run", "--", "sh", "-c", "trap 'exit 7' TERM; echo ready; while :; do sleep 0.1; done"]);
    await once(run.stdout, "data");
    run.kill("SIGTERM");
    expect(await once(run, "exit")).toEqual([7, null]);
    expect(await once(owner.spawn(["run", "--", "sh", "-c", "kill -TERM $$"]), "exit")).toEqual([null, "SIGTERM"]);
    expect(await owner.cli(["run", "--", "no-such-program"])).toMatchObject({ code: 127 });
  });

  test("a connection whose upgrade was declined takes no later request to that server", async ({
    newOwner,
    expect,
  }) => {
    const owner = await newOwner();
    const answerAs = (name) => (request, response) =>
      response.end(`${name} ${request.headers["proxy-authorization"] ?? "no secret"}, `);
    const [first, second] = [
      await serve(owner, answerAs("first"), false),
      await serve(owner, answerAs("second"), false),
    ];
    const offer = "-H 'Connection: Upgrade' -H 'Upgrade: websocket'";
    const { stdout, stderr } = await script(
      owner,
      `curl -sS ${offer} ${first.url} --next ${second.url} --next ${offer} -d body ${first.url} --next ${second.url}`,
    );
    expect(stdout, stderr).toBe("first no secret, second no secret, ".repeat(2));
  });

  test("a later flag, or one of the command's own, does not raise a limit", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null });
    const curl = ["sh", "-c", `curl -s ${url}`];
    const [stray, ...repeated] = await Promise.all([
      owner.cli(["run", "--budget", "0", "curl", url, "--budget", "5"]),
      ...["--budget", "--max-usd"].map((flag) => owner.cli(["run", flag, "0", flag, "5", "--", ...curl])),
    ]);
    expect([stray.stdout, stray.stderr]).toEqual(["", expect.stringContaining("Put `--` before the command")]);
    expect(repeated.map((run) => run.json().error.code)).toEqual(["budget_exhausted:run", "per_call_cap_exceeded"]);
  });

  test("a setting that is meant for Node does not stop certificates being verified", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const { url } = await serve(owner, (_, response) => response.end());
    const { proxy } = await startRun(owner, [], { NODE_TLS_REJECT_UNAUTHORIZED: "0" });
    const statuses = [{}, { connection: "upgrade", upgrade: "websocket" }].map(
      async (headers) => (await buyThroughProxy(proxy, url, { headers })).status,
    );
    expect(await Promise.all(statuses)).toEqual([502, 502]);
  });

  test("a file's name that is not ASCII keeps its bytes, free or paid", async ({ newScene, expect }) => {
    const disposition = Buffer.from('attachment; filename="潮.txt"').toString("latin1");
    const sendFile = ({ socket }) =>
      socket.end(`HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Disposition: ${disposition}\r\n\r\nok`, "latin1");
    const { owner, url } = await newScene({ through: null, serve: ({ response }) => sendFile(response) });
    const [free, { proxy }] = [await serve(owner, sendFile, false), await startRun(owner)];
    for (const origin of [free.url, url]) {
      const { body, headers } = await buyThroughProxy(proxy, origin);
      expect.soft([body, headers["content-disposition"]]).toEqual(["ok", disposition]);
    }
  });

  test("at a terminal, Purser's last words do not share a line with the command's", async ({ newOwner, expect }) => {
    const { screen } = await atTerminal(await newOwner(), ["run", "--", "printf", "no line end"]);
    expect(screen.split("\r\n")[0]).toBe("no line end");
  });

  test("refusals on one kept-alive connection leave nothing behind", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null });
    const [run, agent] = [await startRun(owner, ["--budget", "0"]), new Agent({ keepAlive: true })];
    for (let count = 0; count < 12; count++)
      await buffer((await once(send(toProxy(run.proxy, url, { agent })).end(), "response"))[0]);
    agent.destroy();
    expect(await run.end()).toMatch(/^Purser spent .* Not served: 12 budget_exhausted:run.\n$/);
  });

  test("a site that a paid answer is redirected to sets no cookie for the merchant", async ({ newScene, expect }) => {
    const { owner, seller, url } = await newScene({ through: null });
    const other = await serve(owner, (_, response) => response.setHeader("set-cookie", "user=other").end("ok"), false);
    seller.serve = ({ send }) => send("", { location: other.url }, 303);
    const { body, headers } = await buyThroughProxy((await startRun(owner)).proxy, url);
    expect([body, headers["set-cookie"]]).toEqual(["ok", undefined]);
  });

  test("on a terminal the command gets Ctrl-C once, and gets a SIGINT that was sent to Purser alone", async ({
    newOwner,
    expect,
  }) => {
    const owner = await newOwner();
    // SIGTERM goes the way that a second SIGINT would, and so arrives after it.
    const JS = `let count = 0;
      process.on("SIGINT", () => ++count === 1 && process.kill(process.ppid, "SIGTERM"));
      process.on("SIGTERM", () => setImmediate(() => process.exit(10 + count)));
      setInterval(() => {}, 1000);
      if (process.argv[1]) process.kill(process.ppid, "SIGINT");
      else require("fs").writeFileSync("/dev/tty", "ready");`;
    const inner = '$NODE $CLI run -- $NODE -e "$JS"';
    const statusOf = async (text, replies) => {
      const shell = ["run", "--", "bash", "-c", text];
      const { screen } = await atTerminal(owner, shell, replies, { NODE: process.execPath, CLI, JS });
      return /status (\d+)/.exec(screen)?.[1] ?? screen;
    };
    const statuses = await Promise.all([
      statusOf(`trap : INT; ${inner} </dev/null >/dev/null 2>&1; echo status $?`, [[/ready/, "\x03"]]),
      statusOf(`set -m; ${inner} background & wait $!; echo status $?`),
    ]);
    expect(statuses).toEqual(["11", "11"]);
  });
});
