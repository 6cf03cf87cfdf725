/** Each item's price, in cents. The host adds the secret to the request. */
export async function fetchPrices(currency: string): Promise<Map<string, number>> {
  const service = process.env.PRICES_URL ?? "http://127.0.0.1:8000";
  const response = await fetch(`${service}/prices?${new URLSearchParams({ currency })}`);
  if (!response.ok) throw `The price service answered ${response.status}.`;
  return new Map(Object.entries((await response.json()) as Record<string, number>));
}
