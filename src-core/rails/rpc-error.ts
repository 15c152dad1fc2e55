/** Its message is safe to show: it holds neither the endpoint's path, which may be a key, nor the endpoint's words. */
export class RpcError extends Error {
  /** `refused` means that the endpoint answered, and would not do this. */
  readonly kind: "unreachable" | "rate_limited" | "refused";
  /** How long a rate-limited caller has to wait, where that is known. */
  readonly waitMs: number | undefined;

  constructor(kind: RpcError["kind"], message: string, waitMs?: number) {
    super(message);
    this.kind = kind;
    this.waitMs = waitMs;
  }
}

export function isRefusal(error: unknown): boolean {
  return error instanceof RpcError && error.kind === "refused";
}

/** For a `catch`. */
export function nullIfRefused(error: unknown): null {
  if (isRefusal(error)) return null;
  throw error;
}
