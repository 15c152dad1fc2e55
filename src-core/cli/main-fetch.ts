import { addFetch } from "./fetch.ts";
import { runProgram } from "./program.ts";

// Scripts run this command in loops, so it has a bundle of its own: one file, which Node loads fastest.
runProgram([Promise.resolve(addFetch)]);
