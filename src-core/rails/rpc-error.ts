/** Its message is safe to show: it holds neither the endpoint's path, which may be a key, nor the endpoint's words. */
export class RpcError extends Error {
  /** `refused` means that the endpoint answered, and would not do this. */
  readonly kind: "unreachable" | "rate_limited" | "refused";

  constructor(kind: RpcError["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}
