import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { certificateFor } from "../../rig/certificate.js";
import { startRun } from "../../rig/run.js";
import { interleave, median, reportRatio, richOwner } from "../measure.js";

const TARGET = { atMost: 2.5 };

/** curl's own time for each URL, in ms. It keeps its connection between them. */
async function curl(flags, urls) {
  const args = ["-sSf", "--noproxy", "", "-w", "%{time_total}\n", ...flags];
  const { stdout } = await promisify(execFile)("curl", [...args, ...urls.flatMap((url) => ["-o", devNull, url])]);
  return stdout.match(/\S+/g).map((seconds) => 1000 * Number(seconds));
}

/** What asks for no payment, by curl over https: under `purser run`, and direct. */
export async function run({ chain }) {
  const [owner, tls] = await Promise.all([richOwner(chain), certificateFor(["127.0.0.1"])]);
  const server = fork(join(import.meta.dirname, "free-server.js"), [JSON.stringify(tls)]);
  try {
    const [url] = await once(server, "message");
    const [root, runRoots] = ["root.pem", "run.pem"].map((name) => join(owner.home, name));
    writeFileSync(root, tls.cert);
    const { proxy, ca } = await startRun(owner, [], { NODE_EXTRA_CA_CERTS: root });
    writeFileSync(runRoots, ca);
    for (const [label, urls, warmUp] of [
      ["A free request on a kept connection, under purser run / direct", Array(500).fill(url), 4],
      ["A free request on a new connection, under purser run / direct", [url], 4],
      ["A free download of 256 MiB, under purser run / direct", [`${url}/256`], 1],
    ]) {
      const arm = (through, roots) => async () => median(await curl(["--proxy", through, "--cacert", roots], urls));
      const times = await interleave({ proxied: arm(proxy, runRoots), direct: arm("", root) }, 5, warmUp);
      reportRatio(label, times.proxied, times.direct, "ms", TARGET);
    }
  } finally {
    server.kill();
    await owner.close();
  }
}
