import Papa from "papaparse";

import type { ShopTools } from "#tools";
import { writeText } from "#toolyard";

import { fetchPrices } from "./prices.ts";

export const shop = {
  async quote(items, output, currency, discount) {
    const prices = await fetchPrices(currency);
    const rows = [["item", "count", "cents"]];
    const lines = new Map<string, bigint>();
    for (const [item, count] of [...items].sort(([one], [other]) => (one < other ? -1 : 1))) {
      const price = prices.get(item);
      if (price === undefined) throw `There is no price for ${item}.`;
      const cents = (BigInt(price) * count * (100n - discount)) / 100n;
      rows.push([item, String(count), String(cents)]);
      lines.set(item, cents);
    }
    writeText(output, `${Papa.unparse(rows, { newline: "\n" })}\n`);
    return { lines, total: [...lines.values()].reduce((sum, cents) => sum + cents, 0n) };
  },
} satisfies ShopTools;
