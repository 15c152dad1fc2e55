// Loaded before a program. It notes each host that the program dials in the file DIALLED_FILE, and refuses all but loopback.
const { appendFileSync } = require("node:fs");
const { Socket } = require("node:net");

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const isPath = typeof first === "string" && Number.isNaN(Number(first));
  if (isPath || first.path) return connect.apply(this, args);
  const host = first.host ?? (typeof second === "string" ? second : "localhost");
  appendFileSync(process.env.DIALLED_FILE, `${host}\n`);
  if (host !== "127.0.0.1") throw new Error(`${host} is not loopback`);
  return connect.apply(this, args);
};
