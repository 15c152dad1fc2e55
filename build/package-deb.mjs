import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import manifest from "../package.json" with { type: "json" };
import { RELEASE } from "./stage.mjs";
import { ELECTRON_LIBRARIES, run } from "./toolchain.mjs";

const DESKTOP_ENTRY = `[Desktop Entry]
Type=Application
Name=Purser
Comment=Approve what your AI agents pay
Exec=/opt/Purser/purser-tray
Icon=purser
Categories=Office;Finance;
`;

/** Ubuntu 24.04 renamed some of the libraries. @param {string} architecture @param {number} sizeKiB */
const control = (architecture, sizeKiB) => `Package: purser
Version: ${manifest.version}
Architecture: ${architecture}
Maintainer: Purser
Installed-Size: ${sizeKiB}
Depends: ${ELECTRON_LIBRARIES.map((name) => `${name}t64 | ${name}`).join(", ")}
Recommends: gnome-keyring | kwalletmanager
Section: utils
Priority: optional
Description: ${manifest.description}
`;

/** Wraps the unpacked Linux app with dpkg-deb. electron-builder's own deb target downloads a Ruby toolchain. @param {string} app */
export function packageDeb(app) {
  const root = join(RELEASE, "deb");
  /** @param {string} path */
  const at = (path) => {
    mkdirSync(dirname(join(root, path)), { recursive: true, mode: 0o755 });
    return join(root, path);
  };
  rmSync(root, { recursive: true, force: true });
  cpSync(app, at("opt/Purser"), { recursive: true, verbatimSymlinks: true });
  cpSync("build/icons/icon.png", at("usr/share/pixmaps/purser.png"));
  cpSync("build/purser.service", at("usr/lib/systemd/user/purser.service"));
  writeFileSync(at("usr/share/applications/purser.desktop"), DESKTOP_ENTRY);
  for (const name of ["purser", "purser-mcp"])
    symlinkSync(`../../opt/Purser/resources/bin/${name}`, at(`usr/bin/${name}`));
  run("chmod", "-R", "u=rwX,go=rX", root);
  // Chromium's sandbox needs this where unprivileged user namespaces are off.
  chmodSync(at("opt/Purser/chrome-sandbox"), 0o4755);

  const architecture = execFileSync("dpkg", ["--print-architecture"], { encoding: "utf8" }).trim();
  const sizeKiB = Number.parseInt(execFileSync("du", ["-sk", root], { encoding: "utf8" }), 10);
  writeFileSync(at("DEBIAN/control"), control(architecture, sizeKiB));
  run(
    "dpkg-deb",
    "--root-owner-group",
    "-Zgzip",
    "-z6",
    "--build",
    root,
    join(RELEASE, `purser_${manifest.version}_${architecture}.deb`),
  );
  rmSync(root, { recursive: true });
}
