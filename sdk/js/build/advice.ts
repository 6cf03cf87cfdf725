// What to tell an author in the place of esbuild's own advice, which is about its options.

import { isBuiltin } from "node:module";

import type { Message } from "esbuild";

const INSTEAD: Record<string, string> = {
  fs: 'Import `readText`, `writeText` and the like from "#toolyard".',
  http: "Use `fetch`.",
  https: "Use `fetch`.",
  crypto: "Use the global `crypto`.",
  process: "Use the global `process.env`.",
  timers: "Use the global `setTimeout`.",
  url: "Use the global `URL`.",
  zlib: "Use the global `CompressionStream`.",
  path: "`npm install path@npm:path-browserify` stands in for it.",
  stream: "`npm install stream@npm:stream-browserify events` stands in for it.",
  buffer: "`npm install buffer` stands in for it.",
  events: "`npm install events` stands in for it.",
};

/** `entry` is the name of the generated module that imports the author's. */
export function withAdvice(message: Message, entry: string): Message {
  const advise = (text: string, advice: string) => ({
    ...message,
    text,
    notes: [{ text: advice, location: null }],
  });
  const missing = /^No matching export in "(.*)" for import "(.*)"$/.exec(message.text);
  if (missing && message.location?.file === entry) {
    const text = `${missing[1]} does not export \`${missing[2]}\`, which wit/ declares`;
    return {
      ...advise(text, "Export an object for each interface, with a method for each function."),
      location: null,
    };
  }

  const name = /^Could not resolve "(.*)"$/.exec(message.text)?.[1];
  if (name === undefined || /^[./#]/.test(name)) return message;
  if (isBuiltin(name)) {
    const instead =
      INSTEAD[name.replace(/^node:/, "").split("/")[0]!] ?? "A plugin has nothing like it.";
    const isInPackage = message.location?.file.includes("node_modules/");
    const advice =
      isInPackage && !instead.includes("npm")
        ? "Use a package that also runs in browsers."
        : instead;
    return advise(`"${name}" is a module of Node, and a plugin does not run in Node`, advice);
  }
  if (/^(toolyard|wasi):/.test(name)) {
    return advise(message.text, 'Import the host\'s services from "#toolyard".');
  }
  return advise(message.text, "Install its package with `npm install`.");
}
