// Given the author's module and a folder that holds `wit.json`, writes the project's type
// declarations, and `engine.js` and `source` in that folder.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { bundleApp, bundleEngine } from "./bundle.ts";
import { declarations } from "./declarations.ts";
import { toolsOf } from "./tools.ts";
import { Wit } from "./wit.ts";

const [app = "", folder = ""] = process.argv.slice(2);
const wit = new Wit(JSON.parse(readFileSync(join(folder, "wit.json"), "utf8")));
writeFileSync(join(import.meta.dirname, "../tools.d.ts"), declarations(wit));

const [source, engine] = await Promise.all([bundleApp(app, toolsOf(wit)), bundleEngine()]);
if (source === undefined) {
  process.exitCode = 1;
} else {
  writeFileSync(join(folder, "source"), source);
  writeFileSync(join(folder, "engine.js"), engine);
}
