// Apart from the rest, so that a Node that is too old says so before it meets code that it cannot read.
const cli = "./cli.js";
void import(cli);
