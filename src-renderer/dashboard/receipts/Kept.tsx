import { type ReactElement, useEffect, useMemo, useRef, useState } from "react";
import type { BodyPreview, ListedReceipt } from "../../../src-core/ipc/receipt-methods.ts";
import { neutralise } from "../../../src-core/system/inert.ts";
import { ask } from "../../shared/bridge.ts";
import { Dialog, Failure, Foot } from "../../shared/parts.tsx";
import { useAction } from "../../shared/use-action.ts";
import { useLive } from "./use-live.ts";

const size = (bytes: number): string => `${bytes.toLocaleString("en-US")}\u00a0${bytes === 1 ? "byte" : "bytes"}`;

/** It is decoded to pixels and drawn, so it has no address, and nothing in it can run or load. */
function Picture({ base64 }: { base64: string }): ReactElement {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [isBroken, setBroken] = useState(false);
  useEffect(() => {
    createImageBitmap(new Blob([Uint8Array.fromBase64(base64)])).then(
      (bitmap) => {
        if (!canvas.current) return;
        Object.assign(canvas.current, { width: bitmap.width, height: bitmap.height });
        canvas.current.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
      },
      () => setBroken(true),
    );
  }, [base64]);
  if (isBroken) return <p className="muted">It is called a picture, but cannot be drawn.</p>;
  return <canvas ref={canvas} className="picture" role="img" aria-label="The picture that was bought" />;
}

function Body({ body: { text, imageBase64, bytes, shownBytes } }: { body: BodyPreview }): ReactElement {
  const shown = useMemo(() => (text ?? "").replaceAll("\t", "  ").split(/\r?\n/).map(neutralise).join("\n"), [text]);
  if (bytes === 0) return <p className="muted">It is empty.</p>;
  if (imageBase64 !== undefined) return <Picture base64={imageBase64} />;
  if (text === undefined) return <p className="muted">It cannot be shown here.</p>;
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard has to reach it */}
      <pre className="mono kept" tabIndex={0}>
        {shown}
      </pre>
      {shownBytes < bytes && <p className="muted">{size(bytes - shownBytes)} more are not shown.</p>}
    </>
  );
}

function FullSize({ title, body }: { title: string; body: BodyPreview }): ReactElement | null {
  const [isOpen, setOpen] = useState(false);
  if (body.bytes === 0 || (body.text ?? body.imageBase64) === undefined) return null;
  return (
    <div>
      <button type="button" className="link" onClick={() => setOpen(true)}>
        Open at full size
      </button>
      {isOpen && (
        <Dialog title={title} onClose={() => setOpen(false)}>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard has to reach it */}
          <div className="full-size" tabIndex={0}>
            <Body body={body} />
          </div>
          <div className="row right">
            <button type="button" onClick={({ currentTarget }) => currentTarget.closest("dialog")?.close()}>
              Close
            </button>
          </div>
        </Dialog>
      )}
    </div>
  );
}

/** What was sent and what was bought. It is read again when `version` changes. */
export function Kept({ receipt, version }: { receipt: ListedReceipt; version: number }): ReactElement {
  const id = receipt.receiptId;
  const [deletions, setDeletions] = useState(0);
  const { value: kept, error: unread } = useLive(`${id} ${deletions}`, version, () => ask("keptContent", { id }));
  const { run, busy, error } = useAction();
  const [savedTo, setSavedTo] = useState<string | null>(null);
  const [isAsking, setAsking] = useState(false);
  if (!kept) return <Failure error={unread} />;
  const { request, answer, copies } = kept;
  const remove = (): Promise<void> =>
    run(async () => {
      setAsking(false);
      await ask("deleteContent", { id });
      setDeletions(deletions + 1);
    });
  return (
    <>
      {request && (
        <section className="stack tight" aria-label="What the agent sent">
          <h3>
            What the agent sent <span className="muted">{size(request.bytes)}</span>
          </h3>
          <Body body={request} />
          <FullSize title="What the agent sent" body={request} />
        </section>
      )}
      {answer && (
        <section className="stack tight" aria-label="What the merchant sent back">
          <h3>
            What the merchant sent back{" "}
            <span className="muted">
              {[answer.contentType?.split(";")[0]?.slice(0, 40), size(answer.bytes)].filter(Boolean).join(", ")}
            </span>
          </h3>
          {!answer.complete && <p>It broke off, so this is only the part that arrived.</p>}
          <Body body={answer} />
          <FullSize title="What the merchant sent back" body={answer} />
        </section>
      )}
      {!answer && (deletions > 0 || receipt.payment?.delivered) && (
        <p className="muted" role="status">
          {deletions > 0 ? "Deleted. The receipt stays." : "The answer is no longer kept: it expired or was deleted."}
        </p>
      )}
      {(request || answer || copies > 0) && (
        <div className="row">
          {answer && (
            <button
              type="button"
              disabled={busy}
              onClick={() => run(async () => setSavedTo(await ask("saveAnswer", { id })))}
            >
              Save…
            </button>
          )}
          <button type="button" disabled={busy} onClick={() => setAsking(true)}>
            {request || answer ? "Delete…" : "Delete its downloads…"}
          </button>
        </div>
      )}
      {savedTo && (
        <p className="muted" role="status">
          Saved to <bdi>{savedTo}</bdi>
        </p>
      )}
      <Failure error={error} />
      {isAsking && (
        <Dialog title="Delete what is kept of this purchase?" onClose={() => setAsking(false)}>
          <p>
            This removes what was sent and what came back
            {copies > 0 &&
              `, and the ${copies === 1 ? "file" : `${copies} files`} that Purser downloaded for the agent`}
            . It cannot be undone. The receipt stays, and so does any copy that you or the agent made.
          </p>
          <Foot back={["Cancel", () => setAsking(false)]}>
            <button type="button" className="primary" onClick={remove}>
              Delete
            </button>
          </Foot>
        </Dialog>
      )}
    </>
  );
}
