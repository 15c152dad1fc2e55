/** How the rails write their ids: in hex, which has no case, or in base58, where case counts. */

export const TRANSACTION_ID = /^(0[xX][0-9a-fA-F]{64}|[1-9A-HJ-NP-Za-km-z]{64,88})$/;
export const ACCOUNT = /^(0[xX][0-9a-fA-F]{40}|[1-9A-HJ-NP-Za-km-z]{32,44})$/;
