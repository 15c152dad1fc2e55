import { statSync } from "node:fs";

/** Windows has no such bits: there a file is as private as the user's folder. */
export const isPrivate = (path) => process.platform === "win32" || (statSync(path).mode & 0o077) === 0;
