import type { HeaderMap } from "../../invoice/decode.ts";
import type { FetchView, QuoteResultView, QuoteView, ReceiptsView, ReceiptView, Verdict } from "../../ipc/views.ts";
import { presentHeaders } from "./present-body.ts";

/**
 * A model pays for each word of a result, so by default it gets only what it needs in order to act. A short view is the
 * full one with fields left out: none is renamed, and one output schema describes both.
 */

function isEmpty(value: unknown): boolean {
  if (value === undefined || value === null || value === false) return true;
  return typeof value === "object" && Object.keys(value).length === 0;
}

function withoutEmpty(fields: object): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
}

function shortQuote({ amountUsd, scheme, network, symbol, payTo, splits, paymentFlow, maxFeeUsd }: QuoteView): object {
  const unusual = { scheme: scheme !== "exact" && scheme, splits, paymentFlow, maxFeeUsd };
  return withoutEmpty({ amountUsd, network, symbol, payTo, ...unusual });
}

/** `saidElsewhere` are the warnings that another field already gives. */
function shortVerdict(view: Verdict, saidElsewhere: unknown[]): object {
  const { description: _, ...merchantText } = view.merchantText ?? {};
  return {
    charged: view.charged,
    next: view.next,
    retryAfterSeconds: view.retryAfterSeconds,
    receiptId: view.receiptId,
    warnings: view.warnings.filter((warning) => !saidElsewhere.includes(warning)),
    merchantText,
  };
}

/** What helps to decide whether to buy. Once that is decided it is of no use. */
function beforeBuying(view: FetchView | QuoteResultView): object {
  const { merchantText, merchantHistory, remainingBudgets } = view;
  const history = merchantHistory?.firstTime ? { firstTime: true } : merchantHistory;
  const { grantRemainingUsd, totalRemainingUsd } = remainingBudgets ?? {};
  const budgets = grantRemainingUsd ? { grantRemainingUsd, totalRemainingUsd } : remainingBudgets;
  return {
    merchantText,
    merchantHistory: history && withoutEmpty(history),
    remainingBudgets: budgets && withoutEmpty(budgets),
  };
}

/** `paid_fetch`'s result, without the answer. */
export function shortFetchView(view: FetchView): object {
  const { outcome, denyCode, decision, quote, payment, replayed, status } = view;
  const isUndecided = decision !== undefined || view.approvalId !== undefined;
  const price = quote && (isUndecided ? shortQuote(quote) : { amountUsd: quote.amountUsd });
  return withoutEmpty({
    outcome,
    denyCode,
    decision,
    guardBlockReason: view.guardBlockReason,
    ...shortVerdict(view, [denyCode, replayed && "replayed"]),
    payment: payment && { amountUsd: payment.amountUsd },
    approvalId: view.approvalId,
    quote: !payment && price,
    ...(decision && beforeBuying(view)),
    replayed,
    ageSeconds: view.ageSeconds,
    // That an invoice came goes without saying.
    status: (status !== 402 || payment) && status,
  });
}

export function shortQuoteView(view: QuoteResultView): object {
  const { outcome, denyCode, decision, guardBlockReason } = view.decision;
  const { selectedQuote, status } = view;
  return withoutEmpty({
    decision: withoutEmpty({ decision, outcome: outcome !== "dry_run" && outcome, denyCode, guardBlockReason }),
    ...shortVerdict(view, [denyCode]),
    selectedQuote: selectedQuote && shortQuote(selectedQuote),
    ...beforeBuying(view),
    status: status !== 402 && status,
  });
}

/** It leaves out what is usual: a GET, by the agent that asks, in real money, which the merchant took and served. */
function shortReceipt(receipt: ReceiptView, ownAgent: string): object {
  const { receiptId, ts, method, url, agent, outcome, denyCode, payment, approval, test, withheld } = receipt;
  const state = payment?.state ?? approval?.state;
  const isUsual = outcome === "paid_delivered" && (state === "sent" || state === "settled");
  return withoutEmpty({
    receiptId: receiptId !== "" && receiptId,
    ts,
    method: method !== "GET" && method,
    url,
    agent: agent !== ownAgent && agent,
    outcome: !isUsual && outcome,
    denyCode,
    amountUsd: payment?.amountUsd,
    state: !isUsual && state,
    test,
    withheld,
  });
}

/** If all of a page is in test money, that is said once. */
export function shortReceiptsView({ receipts, nextCursor, totals, total }: ReceiptsView, ownAgent: string): object {
  if (totals) return { totals, total };
  const test = receipts.length > 0 && receipts.every((receipt) => receipt.test);
  return {
    receipts: receipts.map((receipt) => shortReceipt(test ? { ...receipt, test: false } : receipt, ownAgent)),
    ...withoutEmpty({ test, nextCursor }),
  };
}

/** What describes an answer. The size of a body that is shown goes without saying. */
export function shortAnswerView(view: FetchView, method: string, isShown: boolean): object {
  const { headers, headersLeftOut } = presentHeaders(shortHeaders(view.headers ?? {}, method));
  return withoutEmpty({
    contentType: view.contentType,
    bodyBytes: !isShown && view.bodyBytes,
    headers,
    headersLeftOut,
  });
}

/** What the payment protocols say in headers is in the result's own fields. */
const OF_PAYMENT = /^((x-)?payment-(required|response|receipt)|extension-responses)$/;

/** Headers meant for the connection, a cache or a browser, and the two that `contentType` and `merchantText` hold. */
const OF_TRANSPORT = new RegExp(
  `^(${[
    "connection|keep-alive|transfer-encoding|content-length|accept-ranges|alt-svc|date|via|server|server-timing|x-powered-by",
    "cache-control|age|expires|pragma|vary|x-cache(-.+)?|x-served-by|cf-.+|x-vercel-.+|x-amz-cf-.+|fly-request-id",
    "access-control-.+|cross-origin-.+|content-security-policy(-report-only)?|strict-transport-security|origin-agent-cluster",
    "(referrer|permissions)-policy|x-(frame|content-type|download)-options|x-xss-protection|nel|report-to|reporting-endpoints",
    "content-type|retry-after",
  ].join("|")})$`,
);

/** A header that is not known to be noise is kept, since it may be what was bought. To HEAD and OPTIONS, headers are the answer. */
function shortHeaders(headers: HeaderMap, method: string): HeaderMap {
  const asksForHeaders = /^(HEAD|OPTIONS)$/i.test(method);
  const isNoise = (name: string, value: string): boolean => {
    if (OF_PAYMENT.test(name) || (name === "www-authenticate" && /^Payment\s/i.test(value))) return true;
    // A weak tag serves only a cache. A strong one can guard a later write.
    return !asksForHeaders && (OF_TRANSPORT.test(name) || (name === "etag" && value.startsWith("W/")));
  };
  return Object.fromEntries(Object.entries(headers).filter(([name, value]) => !isNoise(name, value)));
}
