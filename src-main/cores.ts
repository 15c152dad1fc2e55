import { EventEmitter } from "node:events";
import type { AnswerMethods, TrayMethods } from "../src-core/ipc/owner-methods.ts";
import type { Caller } from "../src-core/ipc/rpc.ts";
import { parseRemoteId } from "../src-core/remote/read-state.ts";
import { digestOf } from "../src-core/remote/signing.ts";
import type { Batch } from "./batch.ts";
import type { Alert, OwnerMethods, Snapshot } from "./bridge.ts";
import type { CoreLink } from "./core-link.ts";
import type { Machines } from "./machines.ts";

/** This machine's core and those of the paired machines, as one: what waits anywhere, and the way back for each answer. */
export class Cores extends EventEmitter<{ snapshot: [Snapshot]; alert: [Alert]; progress: [number] }> {
  readonly machines: Machines;
  readonly call: Caller<TrayMethods>;
  readonly #own: CoreLink;

  constructor(own: CoreLink, machines: Machines) {
    super();
    [this.#own, this.machines, this.call] = [own, machines, own.call];
    const publish = (): void => void this.emit("snapshot", this.snapshot);
    const alert = (raised: Alert): void => void this.emit("alert", raised);
    own.on("snapshot", publish).on("alert", alert);
    own.on("progress", (done) => this.emit("progress", done));
    machines.on("changed", publish).on("alert", alert);
  }

  get snapshot(): Snapshot {
    return { ...this.#own.snapshot, machines: this.machines.views };
  }

  startCore(): void {
    this.#own.startCore();
  }

  /** Goes to the machine that the id belongs to. False if it is too late. */
  async answer<Name extends Exclude<keyof AnswerMethods, "approveAll" | "denyAll" | "giveGrant">>(
    method: Name,
    params: Parameters<AnswerMethods[Name]>[0],
  ): Promise<boolean> {
    const remote = parseRemoteId(params.id);
    if (!remote) return (await this.call(method as "endGrant", params)) !== false;
    return this.machines.link(remote.machine).act(method, { ...params, id: remote.id }, remote.shown);
  }

  /** Each payment goes with the digest of what was shown, and its core approves all of them or none. */
  async approveAll(batch: Batch): Promise<boolean> {
    const [{ machine }] = batch;
    const payments = batch.map((payment) => {
      const remote = parseRemoteId(payment.id);
      return { id: remote?.id ?? payment.id, digest: remote?.shown ?? digestOf(payment) };
    });
    await this.#send(machine?.id, "approveAll", { payments });
    return true;
  }

  /** A machine that cannot be reached does not keep the others from pausing, and is named. */
  async pauseAll(): Promise<void> {
    const places = [{ id: undefined, name: "this computer" }, ...this.machines.views];
    const pauses = await Promise.allSettled(places.map(({ id }) => this.#send(id, "pause")));
    const missed = places.filter((_, at) => pauses[at]?.status === "rejected").map(({ name }) => name);
    if (missed.length > 0)
      throw new Error(
        `Not paused: ${missed.join(", ")}. Purser could not be told there, so agents there can still pay.`,
      );
  }

  /** A machine that cannot be reached does not keep the others from hearing. */
  async denyAll({ ids, note }: Parameters<AnswerMethods["denyAll"]>[0]): Promise<void> {
    const byMachine = Map.groupBy(ids, (id) => parseRemoteId(id)?.machine);
    await Promise.all(
      [...byMachine].map(([machine, own]) =>
        this.#send(machine, "denyAll", { ids: own.map((id) => parseRemoteId(id)?.id ?? id), note }),
      ),
    );
  }

  giveGrant({ machine, ...grant }: Parameters<OwnerMethods["giveGrant"]>[0]): Promise<void> {
    return this.#send(machine, "giveGrant", grant);
  }

  /** To a paired machine's core or, with none named, to this machine's. */
  async #send<Name extends "approveAll" | "denyAll" | "giveGrant" | "pause">(
    machine: string | undefined,
    method: Name,
    ...params: Parameters<TrayMethods[Name]>
  ): Promise<void> {
    await (machine === undefined ? this.call(method, ...params) : this.machines.link(machine).act(method, params[0]));
  }
}
