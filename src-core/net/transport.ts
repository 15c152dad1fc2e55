import type { HeaderMap } from "../invoice/decode.ts";

export interface HttpRequest {
  url: URL;
  method: string;
  headers: HeaderMap;
  body: Uint8Array | null;
  allowPrivate: boolean;
  signal: AbortSignal;
}

export interface HttpResponse {
  status: number;
  headers: HeaderMap;
  /** Decoded. It must be read to its end or discarded. */
  body: AsyncIterable<Uint8Array>;
  discard(): void;
}

/** Makes one request and follows no redirect. Rejects with PrivateAddressError for an address that may not be dialled. */
export type Transport = (request: HttpRequest) => Promise<HttpResponse>;
