import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach, describe } from "vitest";
import { TOKEN } from "../rig/callers.js";
import { certificateFor } from "../rig/certificate.js";
import { needs } from "../rig/needs.js";
import { ROOT } from "../rig/owner.js";
import { PYTHON } from "../rig/programs.js";
import { test, until, usdc } from "./purchases.js";

beforeEach(() => needs("debian"));

const tls = await certificateFor(["127.0.0.1", "localhost"]);
const node = (name, call) =>
  `$NODE -e 'const client = require(process.argv[1]); ${call}.then(console.log)' "$ROOT/node_modules/${name}" $URL`;

const CLIENTS = {
  // These two apply the proxy themselves, and Node then applies it again.
  "axios 1.15": node("axios-1.15", "client.get(process.argv[2]).then(({ data }) => data)"),
  needle: node("needle", 'client("get", process.argv[2]).then(({ body }) => body)'),
  wget: "wget -q -t 1 -O - $URL",
  "PHP's curl": "php -r 'curl_exec(curl_init($argv[1]));' $URL",
  "Perl's LWP": "perl -MLWP::UserAgent -e 'print LWP::UserAgent->new->get($ARGV[0])->content' $URL",
  // Go takes no proxy for an address on loopback, nor for "localhost" in small letters.
  Go: 'go run "$ROOT/test/rig/languages/post.go" $(echo $URL | sed s/127.0.0.1/LOCALHOST/) key',
};

/** Each test has a new home, where Go would compile its own library again. */
const GOCACHE = join(tmpdir(), "purser-tests-go");

const script = (owner, text, env) =>
  owner.cli(["run", "--", "sh", "-c", text], { env: { NODE: process.execPath, PYTHON, ROOT, GOCACHE, ...env } });

describe.concurrent("under `purser run`", () => {
  test("axios 1.15, needle, wget, PHP, Perl and Go pay over https, and keep their own settings", async ({
    newScene,
    expect,
  }) => {
    const { owner, seller, url } = await newScene({ through: null, tls });
    owner.env.NODE_EXTRA_CA_CERTS = join(owner.home, "root.pem");
    writeFileSync(owner.env.NODE_EXTRA_CA_CERTS, tls.cert);
    writeFileSync(join(owner.home, ".wgetrc"), "user_agent = my-own");
    const lines = Object.entries(CLIENTS).map(([name, command]) => `echo "${name}: $(${command})"`);
    const { stdout, stderr } = await script(owner, lines.join("\n"), { URL: url });
    expect(stdout.trim().split("\n"), stderr).toEqual(
      Object.keys(CLIENTS).map((name, index) => expect.stringMatching(`^${name}: (200 )?sale ${index + 1}`)),
    );
    expect([seller.sales[2].headers["user-agent"], await owner.paid()]).toEqual(["my-own", usdc(0.06)]);
    expect(stderr).not.toContain("/pay/");
  });

  test("a program that ignores the proxy is pointed to /pay/, where a child that outlives the run pays", async ({
    newScene,
    expect,
  }) => {
    const { owner, caller, url } = await newScene({ through: "/pay/" });
    const post = '$PYTHON "$ROOT/test/rig/languages/post.py"';
    const later = `until [ -e go ] || [ ! -d "$HOME" ]; do sleep 0.1; done; ${post} $PAY ${TOKEN} >part; mv part answer`;
    const { stdout, stderr } = await script(owner, `cd "$HOME"; ${post} $URL key; (${later}) >/dev/null 2>&1 &`, {
      URL: url,
      PAY: `${caller.front}/pay/${url}`,
    });
    expect([stdout, stderr]).toEqual(["402 {}", expect.stringMatching(/No request came through.*\/pay\/URL/)]);
    writeFileSync(join(owner.home, "go"), "");
    await until(() => existsSync(join(owner.home, "answer")));
    expect(readFileSync(join(owner.home, "answer"), "utf8")).toBe("200 sale 1");
  });
});
