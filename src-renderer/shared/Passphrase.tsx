import { type ReactElement, useState } from "react";
import { ask } from "./bridge.ts";
import { type Binding, Card, Dialog, Field, Form } from "./parts.tsx";

export function PassphraseField(props: Binding): ReactElement {
  return <Field label="Your passphrase" kind="password" {...props} />;
}

function PassphraseDialog({ isSet, onClose }: { isSet: boolean; onClose(): void }): ReactElement {
  const [current, setCurrent] = useState("");
  const [passphrase, setPassphrase] = useState("");
  const [again, setAgain] = useState("");
  const save = async (): Promise<void> => {
    if (passphrase !== again) throw new Error("The two new passphrases differ.");
    await ask("setPassphrase", { passphrase, current }).then(onClose);
  };
  return (
    <Dialog title={isSet ? "Change the passphrase" : "Set a passphrase"} onClose={onClose}>
      <Form action="Save the passphrase" back={["Cancel", onClose]} onSubmit={save}>
        <p className="muted">A few unrelated words make a good one. Keep it where no agent can read it.</p>
        {isSet && <PassphraseField value={current} onChange={setCurrent} />}
        <Field label="New passphrase" kind="password" value={passphrase} onChange={setPassphrase} />
        <Field label="Type it again" kind="password" value={again} onChange={setAgain} />
      </Form>
    </Dialog>
  );
}

export function PassphraseCard({ isSet }: { isSet: boolean }): ReactElement {
  const [isOpen, setOpen] = useState(false);
  const hint = isSet
    ? "It is set. It lets you raise limits and resume from a terminal, and it is asked for before the key is saved or money is taken out."
    : "None is set, so limits can be raised only in this app. With one you can also do that from a terminal, and it guards the key's backup.";
  return (
    <Card title="Passphrase" hint={hint}>
      <div className="row">
        <button type="button" onClick={() => setOpen(true)}>
          {isSet ? "Change the passphrase…" : "Set a passphrase…"}
        </button>
      </div>
      {isOpen && <PassphraseDialog isSet={isSet} onClose={() => setOpen(false)} />}
    </Card>
  );
}
