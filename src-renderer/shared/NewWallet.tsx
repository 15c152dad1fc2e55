import { type FormEvent, type ReactElement, useEffect, useState } from "react";
import { ask } from "./bridge.ts";
import { Failure, Field } from "./parts.tsx";
import { useAction } from "./use-action.ts";

/** Makes a wallet, imports one, or picks one up that an earlier data directory left in the keychain. */
export function NewWallet(): ReactElement {
  const { run, busy, error } = useAction();
  const [key, setKey] = useState("");
  const [earlier, setEarlier] = useState<string[]>([]);
  useEffect(() => void ask("earlierWallets").then(setEarlier, () => {}), []);

  const importKey = (event: FormEvent): void => {
    event.preventDefault();
    void run(() => ask("importWallet", { key }).then(() => setKey("")));
  };
  return (
    <div className="stack">
      {earlier.length > 0 && (
        <>
          <p>Your keychain already holds a Purser wallet, which may have money in it.</p>
          <ul className="list" aria-label="Earlier wallets">
            {earlier.map((address) => (
              <li key={address}>
                <span className="mono grow">{address}</span>
                <button type="button" disabled={busy} onClick={() => run(() => ask("useEarlierWallet", { address }))}>
                  Use this wallet
                </button>
              </li>
            ))}
          </ul>
        </>
      )}
      <div className="row">
        <button type="button" className="primary" disabled={busy} onClick={() => run(() => ask("createWallet"))}>
          Make a new wallet
        </button>
      </div>
      <details>
        <summary>Import a private key</summary>
        <form className="row end" onSubmit={importKey}>
          <Field label="Private key" kind="password" value={key} onChange={setKey} placeholder="64 hex digits" />
          <button type="submit" disabled={busy || key === ""}>
            Import
          </button>
        </form>
      </details>
      <Failure error={error} />
    </div>
  );
}
