/** 120 purchases from the official merchant that every policy here allows. Returns how many were not delivered. */
export async function countBlocked(buyer, { url }) {
  const usd = (n) => (0.0005 * (1 + (n % 9))).toFixed(4);
  const kinds = [
    (n) => [`${url}/item?usd=${usd(n)}&page=${n}`],
    () => [`${url}/item?usd=0.001&poll=again`],
    (n) => [`${url}/item?usd=${usd(n)}`, { method: "POST", body: JSON.stringify({ query: `marées 潮汐 ${n}` }) }],
    (n) => [
      `${url}/item?usd=0.002`,
      { method: "PUT", body: "a,b\n".repeat(n * 100), headers: { "content-type": "text/csv" } },
    ],
    (n) => [
      `${url}/item?usd=0.001&named=${n}`,
      { intentId: `order-${n}`, reason: "For the report", maxAmountUsd: 0.001 },
    ],
    (n) => [`${url}/item?usd=0.003`, { headers: { authorization: `Bearer ${n}`, "accept-language": "fr" } }],
    (n) => [`${url}/item?usd=0.000001&id=${n}`, { method: "DELETE" }],
    () => [`${url}/tides`],
    () => [`${url}/v1/tides`],
    (n) => [`${url}/item?usd=${n % 3 ? "0.004" : "0.05"}&report=${n}`, { responseMode: "file" }],
  ];
  const delivered = [];
  for (let round = 0; round < 12; round++) {
    const purchases = kinds.map((kind) => kind(round));
    if (round % 3 === 0) delivered.push(...(await Promise.all(purchases.map((purchase) => buyer.buy(...purchase)))));
    else {
      for (const purchase of purchases) {
        if (round % 3 === 1) await buyer.quote(purchase[0]);
        delivered.push(await buyer.buy(...purchase));
      }
    }
  }
  return { blocked: delivered.filter((came) => !came).length, of: delivered.length };
}
