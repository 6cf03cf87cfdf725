// The base of every JavaScript plugin. In each call it runs the author's bundle, and then one tool.

import { read } from "toolyard:source/source@0.1.0";

import type { Bundle, Link, Places } from "../source.ts";
import { explain } from "./errors.ts";
import { installGlobals } from "./globals.ts";
import { platform } from "./host.ts";
import { installProperties } from "./patterns.ts";
import { writeResult, writeThrown } from "./results.ts";
import { readArguments } from "./values.ts";
import { watch } from "./waiting.ts";

const NEWLINE = 10;

async function run(script: string, name: string, json: string): Promise<string> {
  const link: Link = { platform };
  // oxlint-disable-next-line no-eval -- The script is the plugin's own code.
  const bundle: Bundle = globalThis.eval(script);
  await bundle(link);

  const tool = link.tools?.[name];
  if (tool === undefined) throw `The plugin has no tool \`${name}\`.`;
  let [owner, found]: unknown[] = [undefined, link.app];
  for (const key of tool.path) {
    [owner, found] = [found, (found as Record<string, unknown> | undefined)?.[key]];
  }
  if (typeof found !== "function") {
    throw `The plugin's WIT declares \`${tool.path.join(".")}\`, but its code exports no such function.`;
  }
  let returned;
  try {
    returned = await found.apply(owner, readArguments(tool.parameters, json));
  } catch (thrown) {
    throw writeThrown(tool.error, thrown);
  }
  return tool.result === undefined ? "null" : writeResult(tool.result, returned);
}

export const dispatch = {
  async call(name: string, json: string): Promise<string> {
    const source = read();
    const first = source.indexOf(NEWLINE);
    const second = source.indexOf(NEWLINE, first + 1);
    const text = (start: number, end?: number) =>
      new TextDecoder().decode(source.subarray(start, end));
    try {
      return await new Promise((resolve, reject) => {
        installGlobals();
        watch(reject);
        installProperties(JSON.parse(text(first + 1, second)));
        run(text(second + 1), name, json).then(resolve, reject);
      });
    } catch (thrown) {
      throw explain(thrown, JSON.parse(text(0, first)) as Places);
    }
  },
};
