// Loaded before a core, whose clock it puts ahead by the ms in the file CLOCK_ERROR_FILE. A test sets the clock by rewriting that file.
const { readFileSync } = require("node:fs");

const { now } = Date;
Date.now = () => now() + Number(readFileSync(process.env.CLOCK_ERROR_FILE, "utf8"));
