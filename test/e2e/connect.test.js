import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { describe } from "vitest";
import { needs } from "../rig/needs.js";
import { connectAgent } from "../rig/owner.js";
import { isPrivate } from "../rig/private-file.js";
import { test, usdc } from "./fixtures.js";

const textOf = (owner, path) => readFileSync(join(owner.home, path), "utf8");

function save(owner, path, text) {
  mkdirSync(join(owner.home, path, ".."), { recursive: true });
  writeFileSync(join(owner.home, path), text);
}

const secretsIn = (owner, path) =>
  Object.values(JSON.parse(textOf(owner, path)).mcpServers).map(({ env }) => env.PURSER_CLIENT);

/** The clients whose entry says whether they ask before a call. `old` is an entry in the form that 0.2.0 wrote. */
const PROMPTING = {
  codex: {
    path: ".codex/config.toml",
    settingIn: (text) => parseToml(text).mcp_servers.purser.default_tools_approval_mode,
    off: "approve",
    on: "prompt",
    old: (value) =>
      `[mcp_servers.purser]\ndefault_tools_approval_mode = "${value}"\ncommand = "node"\n\n[mcp_servers.purser.env]\nPURSER_AGENT = "Codex"\n`,
  },
  gemini: {
    path: ".gemini/settings.json",
    settingIn: (text) => JSON.parse(text).mcpServers.purser.trust,
    off: true,
    on: false,
    old: (trust) =>
      JSON.stringify({ mcpServers: { purser: { trust, command: "node", env: { PURSER_AGENT: "Gemini CLI" } } } }),
  },
};

describe.concurrent("purser connect", () => {
  test("a client keeps the mandate that was chosen for it", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner({ policy: { mandates: { elsewhere: { hosts: ["example.com"] } } } });
    const path = ".config/opencode/opencode.jsonc";
    save(owner, path, "{\n  // mine\n}\n");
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

  test.for(Object.keys(PROMPTING))(
    "%s goes on asking its user, unless --unattended is given",
    async (id, { newOwner, expect }) => {
      const { path, settingIn, off } = PROMPTING[id];
      const owner = await newOwner();
      const connect = async (...flags) => {
        await owner.cli(["connect", id, ...flags]);
        return settingIn(textOf(owner, path));
      };
      expect(settingIn((await owner.cli(["connect", id, "--print"])).stdout)).toBeUndefined();
      expect(await connect()).toBeUndefined();
      expect(await connect("--unattended")).toBe(off);
      expect(await connect()).toBe(off);
      expect(await connect("--no-unattended")).toBeUndefined();
    },
  );

  test.for(Object.keys(PROMPTING))(
    "%s asks again once its entry from 0.2.0 is connected again",
    async (id, { newOwner, expect }) => {
      const { path, settingIn, old, off, on } = PROMPTING[id];
      const owner = await newOwner();
      const connectOver = async (value) => {
        save(owner, path, old(value));
        const { stdout } = await owner.cli(["connect", id]);
        return { setting: settingIn(textOf(owner, path)), isTold: stdout.includes("--unattended") };
      };
      save(owner, path, old(off));
      expect((await owner.cli(["doctor"])).stdout).toContain(`purser connect ${id}\` to have it ask`);
      expect(await connectOver(off)).toEqual({ setting: undefined, isTold: true });
      expect((await connectOver(on)).setting).toBe(on);
    },
  );

  test("a client keeps one secret for all its entries, which only its user can read", async ({ newOwner, expect }) => {
    const [owner, path] = [await newOwner(), ".cursor/mcp.json"];
    save(owner, path, "{}");
    chmodSync(join(owner.home, path), 0o644);
    const said = [];
    const connect = async (...words) => {
      const { stdout, stderr } = await owner.cli(["connect", ...words]);
      said.push(stdout, stderr);
    };
    await connect("cursor", "--server", "https://mcp.example.com", "--name", "tides");
    const [secret] = secretsIn(owner, path);
    expect(secret).toMatch(/^[\w-]{32,}$/);
    await connect("cursor");
    await connect("cursor", "--mandate", "research");
    await connect("cursor", "--print");
    expect(secretsIn(owner, path)).toEqual([secret, secret]);

    chmodSync(join(owner.home, path), 0o644);
    await connect("cursor");
    const files = readdirSync(join(owner.home, ".cursor")).map((name) => join(owner.home, ".cursor", name));
    expect(files.filter((file) => !isPrivate(file))).toEqual([]);

    await owner.cli(["status"]);
    const tray = await owner.tray();
    await tray.call("connectClient", { id: "gemini" });
    const [other] = secretsIn(owner, ".gemini/settings.json");
    expect([other.length, other === secret]).toEqual([secret.length, false]);
    expect(JSON.stringify([said, await tray.call("clients")])).not.toMatch(new RegExp(`${secret}|${other}`));
  });

  test("a file that git would commit is left with no secret", async ({ newOwner, expect }) => {
    needs("git");
    const [owner, path] = [await newOwner(), ".cursor/mcp.json"];
    const dotfiles = join(owner.home, "dotfiles");
    mkdirSync(join(dotfiles, "cursor"), { recursive: true });
    needs("links");
    symlinkSync(join(dotfiles, "cursor"), join(owner.home, ".cursor"), "junction");
    await owner.cli(["connect", "cursor", "--server", "https://mcp.example.com"]);
    const [secret] = secretsIn(owner, path);

    execFileSync("git", ["init", "-q", dotfiles]);
    expect((await owner.cli(["connect", "cursor"])).stderr).toContain("git repository");
    expect(secretsIn(owner, path)).toEqual(["", ""]);
    for (const name of readdirSync(join(dotfiles, "cursor")))
      expect(textOf(owner, `.cursor/${name}`)).not.toContain(secret);

    writeFileSync(join(dotfiles, ".gitignore"), "mcp.json\n");
    expect((await owner.cli(["connect", "cursor"])).stderr).not.toContain("git repository");
    await owner.cli(["connect", "cursor", "--mandate", "research"]);
    const [again] = secretsIn(owner, path);
    const committed = readdirSync(join(dotfiles, "cursor")).filter((name) => name !== "mcp.json");
    expect(again).toHaveLength(secret.length);
    for (const name of committed) expect(textOf(owner, `.cursor/${name}`)).not.toContain(again);
  });
});
