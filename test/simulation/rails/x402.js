export const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64");

export const invoiceFor = (offer) => ({ "payment-required": encode({ x402Version: 2, accepts: [offer] }) });

export const claim = (success) => ({ "payment-response": encode({ success }) });

export const paymentIn = (headers) => headers["payment-signature"];

export const payloadOf = (payment) => JSON.parse(Buffer.from(payment, "base64")).payload;
