/** Imported only when needed, and from here: a dynamic import of viem/accounts itself would bundle all of it. */
export { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
