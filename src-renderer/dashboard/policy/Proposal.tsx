import type { ReactElement } from "react";
import type { Loosening, OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { PolicyChanges } from "../../shared/PolicyChanges.tsx";
import { Card, Failure, Notice, Untrusted } from "../../shared/parts.tsx";
import { useAction } from "../../shared/use-action.ts";
import { useSteady } from "../../shared/use-steady.ts";
import { RecoveryCard } from "../RecoveryCard.tsx";

const QUESTIONS: Readonly<Record<Exclude<Loosening["action"], "accept_policy">, string>> = {
  resume: "resume payments",
  clear_autodeny: "unblock",
  leave_fleet: "leave the fleet, whose budget would then no longer apply",
  clear_outflows: "mark the money that left without a payment as seen",
  count_as_spent: "count the held payments that the chain has not decided as spent",
  skip_import: "go on without payfetch's limits and spending",
};

/** Something that the command line asked for. */
export function Requested({ requested }: { requested: Loosening }): ReactElement | null {
  const { run, error } = useAction();
  const steady = useSteady(JSON.stringify(requested));
  if (requested.action === "accept_policy") return null;
  const actions = (
    <>
      <button type="button" onClick={() => run(() => ask("dismissRequest"))}>
        Dismiss
      </button>
      <button type="button" className="primary" disabled={!steady} onClick={() => run(() => ask("confirm", requested))}>
        Confirm
      </button>
    </>
  );
  return (
    <>
      <Notice tone="info" actions={actions}>
        A command asks to {QUESTIONS[requested.action]}
        {"host" in requested && <Untrusted text={` ${requested.host}`} />}. If you did not run it, an agent may have.
      </Notice>
      <Failure error={error} />
    </>
  );
}

/** The difference between the accepted policy and the file, or what is wrong with the file. */
export function Proposal({ state: { policy, catalog, wallet } }: { state: OwnerState }): ReactElement {
  const { changes, fileHash, problem, path } = policy;
  const { run, error } = useAction();
  // Whatever can edit the file can also time its edit for the moment of a click.
  const steady = useSteady(fileHash);
  const real = catalog.filter(
    ({ id, test }) => !test && changes.some(({ key, before }) => key.startsWith(`networks.${id}.`) && before === null),
  );
  const reject = (
    <button type="button" disabled={!steady} onClick={() => run(() => ask("rejectPolicy", { fileHash }))}>
      {problem ? "Put the last good policy back" : "Reject"}
    </button>
  );
  if (problem) {
    return (
      <Card title="Nothing is being paid, because the policy's file has a mistake" hint={path}>
        <Notice tone="bad">
          {problem.split("\n").map((line) => (
            <p key={line}>
              <Untrusted text={line} />
            </p>
          ))}
        </Notice>
        <Failure error={error} />
        <div className="row right">{reject}</div>
      </Card>
    );
  }
  return (
    <Card
      title="The policy's file, config.json, was edited"
      hint="What tightens already applies. The rest waits for you, although the forms below show it. If you did not make this edit, reject it."
    >
      <PolicyChanges changes={changes} />
      {real.length > 0 && (
        <Notice tone="warn">This turns on real money on {real.map(({ name }) => name).join(", ")}.</Notice>
      )}
      {real.length > 0 && !wallet.backedUp && <RecoveryCard />}
      <Failure error={error} />
      <div className="row right">
        {reject}
        <button
          type="button"
          className="primary"
          disabled={!steady}
          onClick={() => run(() => ask("confirm", { action: "accept_policy", fileHash }))}
        >
          Accept
        </button>
      </div>
    </Card>
  );
}
