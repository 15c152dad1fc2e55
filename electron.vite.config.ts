import { resolve } from "node:path";
import react from "@vitejs/plugin-react";
import { defineConfig } from "electron-vite";

const at = (path: string): string => resolve(import.meta.dirname, path);

export default defineConfig({
  main: {
    build: { outDir: "dist/tray/main", rolldownOptions: { input: { index: at("src-main/index.ts") } } },
  },
  preload: {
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
    plugins: [react()],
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
