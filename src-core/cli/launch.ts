// Apart from the rest, so that a Node that is too old says so before it meets code that it cannot read.
const [fetchAlone, cli] = ["./fetch.cjs", "./cli.js"];
if (process.argv[2] === "fetch") require(fetchAlone);
else void import(cli);
