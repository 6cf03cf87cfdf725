import assert from "node:assert/strict";
import { test } from "node:test";

import { countWords, greeting } from "./text.js";

test("greets by name", () => {
  assert.equal(greeting("world"), "Hello, world!");
});

test("counts words", () => {
  assert.equal(countWords("four words\nright here\n"), 4);
});
