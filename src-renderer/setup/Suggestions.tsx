import type { ReactElement } from "react";
import { CopyButton } from "../shared/parts.tsx";

/** The first two need no merchant, so they work on any machine and spend nothing. */
const SUGGESTIONS = [
  ["Ask Purser how much you may spend today.", "It answers with your limits and your balance."],
  [
    "Ask me, through Purser, for a budget of $0.50 at example.com, as a test.",
    "A window opens, where you approve or deny it. Nothing is spent.",
  ],
  [
    "Get Purser's quote for this address, then fetch it: ",
    "Add the address of an API that charges by x402 or MPP. The payment appears under Receipts.",
  ],
] as const;

export function Suggestions(): ReactElement {
  return (
    <ul className="list" aria-label="Things to try">
      {SUGGESTIONS.map(([words, result]) => (
        <li key={words}>
          <div className="grow">
            <p>“{words.replace(/: $/, ": …")}”</p>
            <p className="muted">{result}</p>
          </div>
          <CopyButton text={words}>Copy</CopyButton>
        </li>
      ))}
    </ul>
  );
}
