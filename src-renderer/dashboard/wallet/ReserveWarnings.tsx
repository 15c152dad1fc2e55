import { type ReactElement, useState } from "react";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { ReserveView, ReserveWarning } from "../../../src-core/ipc/reserve-methods.ts";
import { Dialog, Foot, Notice } from "../../shared/parts.tsx";
import { RelayerPicker } from "../../shared/RelayerPicker.tsx";
import { SendHome } from "../../shared/reserve/SendHome.tsx";
import { RenewReserve } from "../../shared/reserve/WithPhrase.tsx";
import { open } from "../page.ts";

const REMEDIES = { home: "Send it home…", renew: "Renew…", relayer: "Pick a relayer…", policy: "Open Policy" };

interface Remedy {
  kind: keyof typeof REMEDIES;
  reserve: ReserveView;
}

function remedyFor({ code, message }: ReserveWarning, { reserves }: OwnerState): Remedy | undefined {
  const { past, whyNoPhrase } = reserves;
  const reserve = code === "reserve_revived" ? past.find(({ address }) => message.includes(address)) : reserves.reserve;
  if (!reserve || reserve.state === "going_home") return undefined;
  const home = reserve.canGoHome ? ({ kind: "home", reserve } as const) : undefined;
  switch (code) {
    case "reserve_exposed":
    case "reserve_revived":
      return home;
    case "reserve_running_out":
    case "reserve_exceeds_draws":
      return whyNoPhrase ? home : { kind: "renew", reserve };
    case "reserve_no_relayer":
      return { kind: "relayer", reserve };
    default:
      return { kind: "policy", reserve };
  }
}

/** The reserve's warnings, on every page, each with what can be done about it. */
export function ReserveWarnings({ state }: { state: OwnerState }): ReactElement {
  const [chosen, choose] = useState<Remedy>();
  const close = (): void => choose(undefined);
  return (
    <>
      {state.reserves.warnings.map((warning) => {
        const remedy = remedyFor(warning, state);
        const take = (): void => (remedy?.kind === "policy" ? open("policy") : choose(remedy));
        const tone = warning.code === "reserve_exposed" ? "bad" : "warn";
        return (
          <div className="banner" key={warning.message}>
            <Notice tone={tone} remedy={remedy && [REMEDIES[remedy.kind], take]}>
              {warning.message}
            </Notice>
          </div>
        );
      })}
      {chosen?.kind === "home" && <SendHome reserve={chosen.reserve} onClose={close} />}
      {chosen?.kind === "renew" && <RenewReserve state={state} reserve={chosen.reserve} onClose={close} />}
      {chosen?.kind === "relayer" && (
        <Dialog title="Who sends the draws?" onClose={close}>
          <RelayerPicker network={chosen.reserve.network} onPicked={close} />
          <Foot back={["Cancel", close]} />
        </Dialog>
      )}
    </>
  );
}
