import type { ReactElement } from "react";
import type { PolicyChangeView } from "../../src-core/ipc/owner-methods.ts";
import { Badge, Untrusted } from "./parts.tsx";
import { labelOf, valueInWords } from "./policy-words.ts";
import { useSnapshot } from "./snapshot.ts";
import "./policy.css";

/** Each change to the policy, and whether it lets agents do more than before. */
export function PolicyChanges({ changes }: { changes: PolicyChangeView[] }): ReactElement {
  const catalog = useSnapshot(({ state }) => state?.catalog);
  return (
    <table className="policy-changes">
      <thead>
        <tr>
          <th>Setting</th>
          <th>From</th>
          <th>To</th>
          <th>Effect</th>
        </tr>
      </thead>
      <tbody>
        {changes.map(({ key, before, after, effect, doubtful }) => (
          <tr key={key}>
            <th scope="row" title={key}>
              <Untrusted text={labelOf(key, catalog)} />
            </th>
            <td className="muted">
              <Untrusted text={valueInWords(key, before)} />
            </td>
            <td>
              <strong>
                <Untrusted text={valueInWords(key, after)} />
              </strong>{" "}
              {doubtful && <Badge tone="bad">Very high</Badge>}
            </td>
            <td>
              {effect === "looser" && <Badge tone="warn">Loosens</Badge>}
              {effect === "stricter" && <Badge tone="good">Tightens</Badge>}
              {effect === "other" && <Badge>Changes</Badge>}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
