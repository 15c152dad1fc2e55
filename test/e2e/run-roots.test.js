import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { beforeEach, describe } from "vitest";
import { certificateFor } from "../rig/certificate.js";
import { listen } from "../rig/listen.js";
import { needs } from "../rig/needs.js";
import { buyThroughProxy, startRun } from "../rig/run.js";
import { test } from "./fixtures.js";

beforeEach(() => needs("unix"));

const tls = await certificateFor(["127.0.0.1"]);

/** A server with a private root, which is in the file `root`. */
async function startPrivateServer(owner) {
  const [root, requests] = [join(owner.home, "root.pem"), []];
  writeFileSync(root, tls.cert);
  const server = createServer(tls, (request, response) => requests.push(request.url) && response.end("private"));
  const { url, stop } = await listen(server, "https");
  owner.onClose(stop);
  return { url, root, requests };
}

describe.concurrent("a run trusts", () => {
  test("no root that a folder names, or that was set for one program", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const { url, root, requests } = await startPrivateServer(owner);
    const cwd = join(owner.home, "clone");
    mkdirSync(join(cwd, ".git"), { recursive: true });
    for (const folder of [cwd, owner.home]) writeFileSync(join(folder, ".npmrc"), `cafile=${root}\n`);
    writeFileSync(join(cwd, ".git/config"), `[http]\n\tsslCAInfo = ${root}\n`);
    const variables = ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "DENO_CERT"];
    const env = Object.fromEntries(variables.map((name) => [name, root]));
    const script = `curl -s ${url}; cat "$GIT_SSL_CAINFO"`;
    const { stdout } = await owner.cli(["run", "--", "sh", "-c", script], { cwd, env });
    expect([stdout.includes("network_error"), requests]).toEqual([true, []]);
    expect(stdout.includes(tls.cert.split(/\r?\n/)[2]), "git is given the folder's root").toBe(false);
  });

  test("a root that was set for all programs", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const { url, root } = await startPrivateServer(owner);
    const { proxy } = await startRun(owner, [], { SSL_CERT_FILE: root });
    expect((await buyThroughProxy(proxy, url)).body).toBe("private");
  });

  test("a root that --cacert names, whether or not it opens the connection", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const { url, root } = await startPrivateServer(owner);
    const curl = (...flags) => owner.cli(["run", ...flags, "--", "curl", "-sS", url]);
    for (const sealed of [[], ["--host", "api.example.com"]])
      expect((await curl("--cacert", root, ...sealed)).stdout).toBe("private");

    writeFileSync(join(owner.home, "key.pem"), tls.key);
    writeFileSync(join(owner.home, "cut.pem"), tls.cert.replace(/\n.*\n/, "\n"));
    const wrong = { "gone.pem": "cannot be read", "key.pem": "no certificate", "cut.pem": "damaged" };
    for (const [file, words] of Object.entries(wrong))
      expect(await curl("--cacert", file)).toMatchObject({ stdout: "", stderr: expect.stringContaining(words) });
  });
});
