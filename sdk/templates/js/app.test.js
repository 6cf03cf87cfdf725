import assert from "node:assert/strict";
import { test } from "node:test";

import { words } from "./app.js";

test("greets by name", () => {
  assert.equal(words.greet("world"), "Hello, world!");
});

test("counts words", () => {
  assert.deepEqual(words.countWords("samples"), { files: 1, words: 4 });
});
