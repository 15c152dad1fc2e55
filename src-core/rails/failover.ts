import { networkOf } from "../money/catalog.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { RpcError } from "./rpc-error.ts";

/** `name` is the endpoint's host, since the rest of its URL may hold a key. */
type Named = { readonly name: string };

/** No endpoint could do the work. Its message gives each one's reason, and is safe to show. */
export class EndpointsFailed extends Error {
  readonly reasons: readonly string[];

  constructor(reasons: readonly string[]) {
    super(reasons.join("; "));
    this.reasons = reasons;
  }
}

export function describeFailure({ name }: Named, error: unknown): string {
  return error instanceof RpcError ? `${name} ${error.message}` : messageOf(error);
}

/** For a `catch`, where the work goes on without an endpoint that fails. */
export function ignoreEndpointFailure(error: unknown): void {
  if (!(error instanceof RpcError)) throw error;
}

/** Does the work on each endpoint in turn, until one can. An error that is no endpoint's fault ends it at once. */
export async function withFailover<E extends Named, T>(
  endpoints: readonly E[],
  work: (endpoint: E) => Promise<T>,
  onFailure?: (endpoint: E) => void,
): Promise<T> {
  const reasons: string[] = [];
  for (const endpoint of endpoints) {
    try {
      return await work(endpoint);
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      reasons.push(describeFailure(endpoint, error));
      onFailure?.(endpoint);
    }
  }
  throw new EndpointsFailed(reasons);
}

/** The same endpoints, starting at `first` and going round. */
export function rotated<E>(endpoints: readonly E[], first: number): E[] {
  const start = first % endpoints.length;
  return [...endpoints.slice(start), ...endpoints.slice(0, start)];
}

/** For a `catch`: makes the endpoints' reasons a sentence for the owner. `hint` may add a likely cause. */
export function explainFailure(network: string, hint?: (reasons: readonly string[]) => string) {
  return (error: unknown): never => {
    if (!(error instanceof EndpointsFailed)) throw error;
    throw new UserError(`On ${networkOf(network).name}, ${error.message}.${hint?.(error.reasons) ?? ""}`);
  };
}
