// A program that makes one purchase, over HTTP if it is given a `front` and else through the library, and prints the result.
import { buyOverHttp, buyThroughLibrary } from "./callers.js";

const { front, options, url, request } = JSON.parse(process.argv[2]);
const result = await (front ? buyOverHttp(front, url, request) : buyThroughLibrary(options, url, request));
console.log(JSON.stringify({ ...result, bytes: undefined }));
