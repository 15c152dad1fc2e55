// Loaded before a core, which it kills with SIGKILL at step DIE_AT after the first reservation: around each commit and each sync.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const Database = require("better-sqlite3");

let steps;
const step = () =>
  steps !== undefined && ++steps === Number(process.env.DIE_AT) && process.kill(process.pid, "SIGKILL");

const statements = Object.getPrototypeOf(new Database(":memory:").prepare("SELECT 1"));
const { run } = statements;
statements.run = function (...values) {
  if (this.source.startsWith("INSERT INTO open_payments")) steps ??= 0;
  if (this.source !== "COMMIT") return run.apply(this, values);
  step();
  const result = run.apply(this, values);
  step();
  return result;
};

const { fdatasync } = fs;
fs.fdatasync = (file, done) =>
  fdatasync(file, (error) => {
    step();
    done(error);
  });
syncBuiltinESMExports();
