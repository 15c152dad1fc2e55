import { useState } from "react";

export interface Action {
  busy: boolean;
  error: string | null;
  /** Never rejects: a failure becomes `error`. */
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false, error: null });
  return {
    ...state,
    async run(work) {
      setState({ busy: true, error: null });
      setState({
        busy: false,
        error: await work().then(
          () => null,
          (error: Error) => error.message,
        ),
      });
    },
  };
}
