import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { shop } from "./app.ts";

test("takes the discount off", async (context) => {
  context.mock.method(globalThis, "fetch", async () => Response.json({ tea: 350 }));
  const folder = mkdtempSync(join(tmpdir(), "quote-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const output = join(folder, "quote.csv");

  const quote = await shop.quote(new Map([["tea", 2n]]), output, "EUR", 10n);
  assert.equal(quote.total, 630n);
  assert.equal(readFileSync(output, "utf8"), "item,count,cents\ntea,2,630\n");
});
