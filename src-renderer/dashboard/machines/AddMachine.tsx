import { type ReactElement, useState } from "react";
import { ask } from "../../shared/bridge.ts";
import { binder, Dialog, Field, Form } from "../../shared/parts.tsx";

export function AddMachine({ onClose }: { onClose(): void }): ReactElement {
  const [form, setForm] = useState({ destination: "", passphrase: "", name: "", program: "", dataDir: "" });
  const bind = binder(form, (changes) => setForm({ ...form, ...changes }));
  const add = (): Promise<void> => ask("addMachine", form).then(onClose);
  return (
    <Dialog title="Add a machine" onClose={onClose}>
      <Form
        action="Pair"
        working="Pairing…"
        disabled={form.destination === ""}
        back={["Cancel", onClose]}
        onSubmit={add}
      >
        <p className="muted">
          Purser reaches it with your own ssh, which has to log in without a password, as the user that runs Purser
          there.
        </p>
        <Field label="Machine" placeholder="user@host" {...bind("destination")} />
        <Field label="Purser's passphrase on that machine" kind="password" {...bind("passphrase")} />
        <Field label="Name to show (optional)" placeholder="Build server" {...bind("name")} />
        <details>
          <summary>If Purser is not in the usual place there</summary>
          <div className="row end">
            <Field label="Path of purser" placeholder="/opt/purser/bin/purser" {...bind("program")} />
            <Field label="Data directory" placeholder="~/.purser" {...bind("dataDir")} />
          </div>
        </details>
      </Form>
    </Dialog>
  );
}
