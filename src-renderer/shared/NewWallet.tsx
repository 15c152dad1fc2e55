import { type ReactElement, useEffect, useState } from "react";
import { ask } from "./bridge.ts";
import { PassphraseField } from "./Passphrase.tsx";
import { Failure, Field, Notice } from "./parts.tsx";
import { RestoreForm } from "./Restore.tsx";
import { useSnapshot } from "./snapshot.ts";
import { useAction } from "./use-action.ts";

export function ImportKey({ summary, passphrase }: { summary: string; passphrase?: string }): ReactElement {
  const { submit, busy, error } = useAction();
  const [key, setKey] = useState("");
  const importKey = submit(() => ask("importWallet", { key, passphrase }).then(() => setKey("")));
  return (
    <details>
      <summary>{summary}</summary>
      <div className="stack">
        <form className="row end" onSubmit={importKey}>
          <Field label="Private key" kind="password" value={key} onChange={setKey} placeholder="64 hex digits" />
          <button type="submit" disabled={busy || key === ""}>
            Import
          </button>
        </form>
        <Failure error={error} />
      </div>
    </details>
  );
}

/** Makes a wallet, restores or imports one, or picks one up that an earlier data directory left in the keychain. */
export function NewWallet(): ReactElement {
  const { run, busy, error } = useAction();
  const [earlier, setEarlier] = useState<string[]>([]);
  const [passphrase, setPassphrase] = useState("");
  const awaited = useSnapshot(({ state }) => state?.awaitedWallet);
  const hasPassphrase = useSnapshot(({ state }) => state?.hasPassphrase);
  const cannotReplace = busy || (!!awaited && passphrase === "");
  useEffect(() => void ask("earlierWallets").then(setEarlier, () => {}), []);

  return (
    <div className="stack">
      {awaited && (
        <Notice tone="warn">
          Purser already pays from <span className="mono">{awaited}</span>, and gets that key when one of your agents
          next starts. You can also import it below. Another wallet would leave that one's money behind, so it needs{" "}
          {hasPassphrase ? "your passphrase." : "a passphrase. Set one first, under Wallet."}
        </Notice>
      )}
      {awaited && hasPassphrase && <PassphraseField value={passphrase} onChange={setPassphrase} />}
      {earlier.length > 0 && (
        <>
          <p>Your keychain already holds a Purser wallet, which may have money in it.</p>
          <ul className="list" aria-label="Earlier wallets">
            {earlier.map((address) => (
              <li key={address}>
                <span className="mono grow">{address}</span>
                <button
                  type="button"
                  disabled={cannotReplace}
                  onClick={() => run(() => ask("useEarlierWallet", { address, passphrase }))}
                >
                  Use this wallet
                </button>
              </li>
            ))}
          </ul>
        </>
      )}
      <div className="row">
        <button
          type="button"
          className="primary"
          disabled={cannotReplace}
          onClick={() => run(() => ask("createWallet", { passphrase }))}
        >
          Make a new wallet
        </button>
      </div>
      <Failure error={error} />
      <RestoreForm />
      <ImportKey summary="Import a private key" passphrase={passphrase} />
    </div>
  );
}
