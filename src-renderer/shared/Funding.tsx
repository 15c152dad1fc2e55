import { type ReactElement, useEffect } from "react";
import { encode } from "uqr";
import { dollars } from "../../src-core/ipc/display.ts";
import type { OwnerState } from "../../src-core/ipc/owner-methods.ts";
import { POLL_WINDOW_MS } from "../../src-core/system/limits.ts";
import { ask } from "./bridge.ts";
import { CopyButton, MoneyBadge } from "./parts.tsx";

function QrCode({ text }: { text: string }): ReactElement {
  const { data, size } = encode(text, { ecc: "M", border: 4 });
  const squares = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  return (
    <svg
      className="qr"
      viewBox={`0 0 ${size} ${size}`}
      role="img"
      aria-label={`${text} as a QR code`}
      shapeRendering="crispEdges"
    >
      <rect width={size} height={size} fill="#fff" />
      <path d={squares} fill="#000" />
    </svg>
  );
}

interface Props {
  state: OwnerState;
  address: string;
}

/** The addresses to send money to, and what has arrived. */
export function Funding({ state, address }: Props): ReactElement {
  // An idle core reads the balance less often than someone who has just sent money will look.
  useEffect(() => {
    const read = (): void => void (document.hidden || ask("readBalances").catch(() => {}));
    read();
    const timer = setInterval(read, POLL_WINDOW_MS);
    return () => clearInterval(timer);
  }, []);
  const accounts = new Set(state.status.networks.flatMap((network) => network.address ?? []));
  return (
    <>
      {(accounts.size > 0 ? [...accounts] : [address]).map((account) => (
        <Account key={account} state={state} address={account} />
      ))}
    </>
  );
}

function Account({ state: { status, catalog }, address }: Props): ReactElement {
  const networks = catalog.filter(({ id }) => status.networks.some((one) => one.id === id && one.address === address));
  const symbols = new Set(
    networks.flatMap(({ id }) => status.balances.find(({ network }) => network === id)?.symbol ?? []),
  );
  const withFaucet = networks.find(({ faucetUrl }) => faucetUrl);
  return (
    <section className="account">
      <div className="funding">
        <QrCode text={address} />
        <div className="stack">
          <p className="mono address">{address}</p>
          <p className="muted">
            Send {[...symbols].join(" or ") || "USDC"} here, only on{" "}
            {networks.map(({ name }) => name).join(" or ") || "a network that your policy lists"}. Paying from it takes
            no {address.startsWith("0x") ? "ETH" : "SOL"}.
          </p>
          <div className="row">
            <CopyButton text={address}>Copy address</CopyButton>
            {withFaucet && (
              <button type="button" onClick={() => ask("openLink", { kind: "faucet", network: withFaucet.id })}>
                Get test money ↗
              </button>
            )}
          </div>
        </div>
      </div>
      <ul className="list" aria-label="Balances">
        {networks.map(({ id, name, test }) => {
          const tokens = status.balances.filter(({ network }) => network === id);
          const known = tokens.filter(({ balance }, index) => balance !== null && (index === 0 || Number(balance) > 0));
          const readable = status.networks.find((network) => network.id === id)?.readable;
          return (
            <li key={id}>
              <span className="grow">
                <button
                  type="button"
                  className="link"
                  onClick={() => ask("openLink", { kind: "address", network: id, value: address })}
                >
                  {name} ↗
                </button>{" "}
                <MoneyBadge test={test} />
              </span>
              {known.length === 0 && <span className="muted">{readable === null ? "Reading…" : "Cannot be read"}</span>}
              {known.map(({ symbol, balance, balanceUsd }) => (
                <span key={symbol} className="figure">
                  <strong>{balanceUsd === null ? balance : dollars(balanceUsd)}</strong>{" "}
                  <span className="muted">{symbol}</span>
                </span>
              ))}
            </li>
          );
        })}
      </ul>
    </section>
  );
}
