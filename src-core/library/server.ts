import { type Core, type VerifyMandate, working } from "../api/core.ts";
import { auditEvent } from "../api/views/audit-event.ts";
import { claimDataDir } from "../daemon/data-dir.ts";
import { runCore } from "../daemon/run-core.ts";
import { dataDirOf } from "../ipc/environment.ts";
import { pathsOf } from "../ipc/paths.ts";
import * as mcpClients from "../mcp-clients/connect.ts";
import { findNetwork, lowerAddress } from "../money/catalog.ts";
import { withoutQuery } from "../policy/hosts.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { SECOND } from "../system/limits.ts";
import type { Server, ServerOptions } from "./server-options.ts";

export type { Account, Mandate, Server, ServerOptions } from "./server-options.ts";

function toVerifier(verifier: NonNullable<ServerOptions["mandateVerifier"]>): VerifyMandate {
  return async (call) => {
    try {
      const mandate = await verifier(call);
      if (!mandate) return { barred: { code: "mandate_missing", message: "No mandate covers this call." } };
      const { payTo, maxAmount, asset, network, resourceUrl, expiry } = mandate.constraints;
      const limits = {
        payTo: payTo === undefined ? undefined : lowerAddress(payTo),
        maxPaymentUsd: maxAmount === undefined ? undefined : BigInt(maxAmount),
        expires: expiry === undefined ? undefined : Number(BigInt(Math.floor(expiry))) * SECOND,
      };
      return {
        mandate: {
          kind: "verified",
          id: mandate.mandateId,
          limits,
          asset: asset && lowerAddress(asset),
          resource: resourceUrl && withoutQuery(new URL(resourceUrl)),
          network: network && (findNetwork(network)?.id ?? network),
        },
      };
    } catch {
      return { barred: { code: "mandate_invalid", message: "The mandate for this call could not be verified." } };
    }
  };
}

/** Runs the core in this process. MCP clients, the library and the tray reach it through its data directory as usual. */
export async function startServer({
  dataDir,
  signer,
  onAudit,
  mandateVerifier,
  http,
}: ServerOptions = {}): Promise<Server> {
  const paths = pathsOf(dataDirOf(dataDir ? { PURSER_DATA_DIR: dataDir } : process.env));
  const lock = claimDataDir(paths);
  if (!lock)
    throw new UserError(
      `A core is already running in ${paths.dataDir}. Stop it with \`purser stop\`, or use another directory.`,
    );

  function prepare({ wallet, ledger, log }: Core): void {
    const signMessage = signer?.signMessage?.bind(signer);
    const signHash = signer?.sign?.bind(signer);
    const signTransaction = signer?.signTransaction?.bind(signer);
    if (signer)
      wallet.use({
        source: "embedded",
        signer: {
          address: lowerAddress(signer.address),
          sign: (typedData) => signer.signTypedData(typedData as never),
          signHash: signHash && ((hash) => signHash({ hash })),
          signText: signMessage && ((message) => signMessage({ message })),
          signTransaction: signTransaction && (({ transaction }) => signTransaction(transaction as never)),
        },
      });
    if (!onAudit) return;
    ledger.on("record", (record) => {
      // On a later turn: the ledger is in the middle of a purchase's step, and the callback may do anything.
      Promise.resolve(auditEvent(ledger, record, "owner"))
        .then((event) => event && onAudit(event))
        .catch((error: unknown) => log(`onAudit failed: ${messageOf(error)}`));
    });
  }

  const { core, stop } = await runCore(paths, lock, {
    mcpClients,
    prepare,
    verifyMandate: mandateVerifier && toVerifier(mandateVerifier),
  });
  try {
    const { address } = working(core).wallet.view;
    const settings = http && {
      host: http.host ?? "127.0.0.1",
      port: http.port,
      testOnly: false,
      tokens: [{ token: http.token, agent: "" }],
    };
    const front = settings && (await (await import("../api/http/serve-http.ts")).serveHttp(core, settings));
    return { dataDir: paths.dataDir, address, httpUrl: front?.url ?? null, close: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
