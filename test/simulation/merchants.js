import { toHex } from "viem";

const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64");

function respond(status, headers = {}, cut = false) {
  async function* body() {
    yield Buffer.from("content");
    if (cut) throw new Error("the body was cut");
  }
  return { status, headers, body: body(), discard() {} };
}

function readAuthorization({ payload }) {
  const { authorization: exact, permit2Authorization: upto } = payload;
  if (exact)
    return {
      nonce: exact.nonce,
      to: exact.to.toLowerCase(),
      amount: BigInt(exact.value),
      validAfter: Number(exact.validAfter),
      validBefore: Number(exact.validBefore),
    };
  const { nonce, witness, permitted, deadline } = upto;
  return {
    metered: true,
    nonce: toHex(BigInt(nonce), { size: 32 }),
    to: witness.to.toLowerCase(),
    amount: BigInt(permitted.amount),
    validAfter: Number(witness.validAfter),
    validBefore: Number(deadline),
  };
}

/** Merchants that take a payment and then do any of the things that real ones do. They keep every authorization that they see. */
export function createMerchants(random, chain, token, goods) {
  const seen = new Map();

  function invoice(item) {
    // Now and then the price goes up, or the payee changes, between one request and the next.
    const amount = String(item.price + (random.chance(0.1) ? 20_000 : 0));
    const payTo = `0x${(random.chance(0.1) ? "22" : "11").repeat(20)}`;
    const offer = {
      scheme: item.metered ? "upto" : "exact",
      network: token.network,
      asset: token.address,
      amount,
      payTo,
      maxTimeoutSeconds: item.lifetime,
      extra: { facilitatorAddress: payTo },
    };
    return respond(402, { "payment-required": encode({ x402Version: 2, accepts: [offer] }) });
  }

  function take(item, payment, signal) {
    const fresh = readAuthorization(payment);
    const authorization = seen.get(fresh.nonce) ?? { ...fresh, item };
    seen.set(fresh.nonce, authorization);
    if (random.chance(0.55))
      chain.settle(authorization, authorization.metered ? authorization.amount / 2n : authorization.amount);
    const claim = { "payment-response": encode({ success: random.chance(0.8) }) };
    switch (random.pick(["deliver", "deliver", "deliver", "error", "ask again", "reset", "cut", "hang", "busy"])) {
      case "deliver":
        authorization.delivered = true;
        return respond(200, claim);
      case "error":
        return respond(500, claim);
      case "ask again":
        return invoice(item);
      case "busy":
        return respond(503, { "retry-after": "20" });
      case "cut":
        return respond(200, claim, true);
      case "hang":
        return new Promise((_, reject) =>
          signal.aborted ? reject(signal.reason) : signal.addEventListener("abort", () => reject(signal.reason)),
        );
      default:
        throw new Error("the connection was reset");
    }
  }

  return {
    seen,
    /** A request arrives at one step and is answered at a later one, so a crash can fall between. */
    transport:
      (later) =>
      async ({ url, headers, signal }) => {
        const item = goods.find((good) => good.url === url.href);
        const header = headers["payment-signature"];
        if (header) {
          const fresh = readAuthorization(JSON.parse(Buffer.from(header, "base64")));
          if (!seen.has(fresh.nonce)) seen.set(fresh.nonce, { ...fresh, item });
        }
        const { answer } = await later(() => {
          const answered = header ? take(item, JSON.parse(Buffer.from(header, "base64")), signal) : invoice(item);
          answered.catch?.(() => {});
          return { answer: answered };
        });
        await later(() => {});
        return answer;
      },
  };
}
