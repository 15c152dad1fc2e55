import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { describe } from "vitest";
import { connectAgent } from "../rig/owner.js";
import { test, usdc } from "./fixtures.js";

const textOf = (owner, path) => readFileSync(join(owner.home, path), "utf8");

describe.concurrent("purser connect", () => {
  test("a client keeps the mandate that was chosen for it", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner({ policy: { mandates: { elsewhere: { hosts: ["example.com"] } } } });
    const path = ".config/opencode/opencode.jsonc";
    mkdirSync(join(owner.home, path, ".."), { recursive: true });
    writeFileSync(join(owner.home, path), "{\n  // mine\n}\n");
    const chosen = await owner.cli(["connect", "opencode", "--mandate", "elsewhere"]);
    const again = await owner.cli(["connect", "opencode"]);
    expect(chosen.stderr).not.toContain("mandate");
    expect([again.stdout, textOf(owner, path)]).toEqual([
      expect.stringContaining("already"),
      expect.stringContaining("// mine"),
    ]);

    const { command, environment } = parseJsonc(textOf(owner, path)).mcp.purser;
    await owner.cli(["status"]);
    const agent = await connectAgent({ command: command[0], args: command.slice(1), env: environment });
    owner.onClose(agent.close);
    const { denyCode } = await agent.fetch(`${rig.shop.url}/tides`);
    expect([denyCode, await owner.paid()]).toEqual(["mandate_host_mismatch", usdc(0)]);
  });

  test("a mandate that is not one is refused, and an unknown name is pointed out", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    for (const mandate of ["", "two words"]) {
      const { code, stderr } = await owner.cli(["connect", "gemini", "--mandate", mandate]);
      expect([code, stderr, existsSync(join(owner.home, ".gemini"))]).toEqual([
        1,
        expect.stringContaining("--mandate"),
        false,
      ]);
    }
    expect((await owner.cli(["connect", "gemini", "--mandate", "typo"])).stderr).toContain("no mandate named typo");
  });

  test("it warns of a client that is not installed, and its own file is no sign of one", async ({
    newOwner,
    expect,
  }) => {
    const owner = await newOwner({ env: { PATH: "" } });
    const warning = async () => (await owner.cli(["connect", "gemini"])).stderr;
    for (const _ of [1, 2]) expect(await warning()).toContain("Gemini CLI does not seem to be installed");
    writeFileSync(join(owner.home, ".gemini/installation_id"), "");
    expect(await warning()).toBe("");
  });

  test("Codex may call Purser unattended, unless its user has said otherwise", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const path = ".codex/config.toml";
    const connect = async () => {
      await owner.cli(["connect", "codex"]);
      return parseToml(textOf(owner, path)).mcp_servers.purser.default_tools_approval_mode;
    };
    expect(await connect()).toBe("approve");
    writeFileSync(join(owner.home, path), textOf(owner, path).replace('"approve"', '"prompt"'));
    expect(await connect()).toBe("prompt");
  });
});
