import { pathToFileURL } from "node:url";
import { ROOT } from "../rig/owner.js";
import { npmInstall, test } from "./install.js";
import { usePackage } from "./use-package.js";

test("the last commit installs from a git URL, and all of it works", async ({ rig, newOwner, expect }) => {
  await usePackage(await npmInstall(`git+${pathToFileURL(ROOT)}`), { rig, newOwner, expect });
});
