import { resolve } from "node:path";
import react from "@vitejs/plugin-react";
import { defineConfig } from "electron-vite";
import type { Plugin } from "vite";
import { noteBundled } from "./build/note-bundled.mjs";

const at = (path: string): string => resolve(import.meta.dirname, path);

function notePackages(bundle: string): Plugin {
  return {
    name: "note-packages",
    generateBundle(_, files) {
      noteBundled(
        bundle,
        Object.values(files).flatMap((file) => (file.type === "chunk" ? file.moduleIds : [])),
      );
    },
  };
}

export default defineConfig({
  main: {
    plugins: [notePackages("main")],
    build: { outDir: "dist/tray/main", rolldownOptions: { input: { index: at("src-main/index.ts") } } },
  },
  preload: {
    plugins: [notePackages("preload")],
    // A sandboxed preload has to be CommonJS.
    build: {
      outDir: "dist/tray/preload",
      rolldownOptions: {
        input: { index: at("src-main/preload.ts") },
        output: { format: "cjs", entryFileNames: "[name].cjs" },
      },
    },
  },
  renderer: {
    root: "src-renderer",
    publicDir: at("build/icons/tray"),
    plugins: [react(), notePackages("renderer")],
    build: {
      outDir: at("dist/tray/renderer"),
      minify: true,
      rolldownOptions: {
        input: Object.fromEntries(
          ["approval", "dashboard", "setup"].map((name) => [name, at(`src-renderer/${name}/index.html`)]),
        ),
      },
    },
  },
});
