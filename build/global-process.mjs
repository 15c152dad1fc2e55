// Stands for "node:process" in the bundles. Importing that reads `process.title`, which can abort Node on Windows in a console with no title.
export default globalThis.process;
