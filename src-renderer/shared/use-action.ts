import { type SubmitEventHandler, useState } from "react";

export interface Action {
  busy: boolean;
  error: string | null;
  /** Never rejects: a failure becomes `error`. */
  run(work: () => Promise<unknown>): Promise<void>;
  /** Makes a form's `onSubmit`, which runs `work`. */
  submit(work: () => Promise<unknown>): SubmitEventHandler;
}

export function useAction(): Action {
  const [state, setState] = useState<Pick<Action, "busy" | "error">>({ busy: false, error: null });
  const run: Action["run"] = async (work) => {
    setState({ busy: true, error: null });
    try {
      await work();
      setState({ busy: false, error: null });
    } catch (error) {
      setState({ busy: false, error: (error as Error).message });
    }
  };
  const submit: Action["submit"] = (work) => (event) => {
    event.preventDefault();
    void run(work);
  };
  return { ...state, run, submit };
}
