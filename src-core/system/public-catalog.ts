/** The catalog that the app offers with one switch. It is public, and takes no key. */
export const COINBASE_CATALOG = "https://api.cdp.coinbase.com/platform/v2/x402";
