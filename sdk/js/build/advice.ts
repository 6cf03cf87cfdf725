// What to tell an author in the place of esbuild's own advice, which is about its options.

import { isBuiltin } from "node:module";

import type { PartialMessage } from "esbuild";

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

export function lacking(app: string, name: string): PartialMessage {
  const advice =
    "Export an object for each interface, with a method for each function, in camelCase.";
  return {
    text: `${app} does not export \`${name}\`, which wit/ declares`,
    notes: [{ text: advice }],
  };
}

/** `entry` is the name of the generated module that imports the author's. */
export function withAdvice(message: PartialMessage, entry: string): PartialMessage {
  const { text: said = "" } = message;
  const advise = (text: string, advice: string) => ({
    ...message,
    text,
    notes: [{ text: advice, location: null }],
  });
  const missing = /^No matching export in "(.*)" for import "(.*)"$/.exec(said);
  if (missing && message.location?.file === entry) return lacking(missing[1]!, missing[2]!);

  const name = /^Could not resolve "(.*)"$/.exec(said)?.[1];
  if (name === undefined || /^[./#]/.test(name)) return message;
  if (isBuiltin(name)) {
    const instead =
      INSTEAD[name.replace(/^node:/, "").split("/")[0]!] ?? "A plugin has nothing like it.";
    const isInPackage = message.location?.file?.includes("node_modules/");
    const advice =
      isInPackage && !instead.includes("npm")
        ? "Use a package that also runs in browsers."
        : instead;
    return advise(`"${name}" is a module of Node, and a plugin does not run in Node`, advice);
  }
  if (/^(toolyard|wasi):/.test(name)) {
    return advise(said, 'Import the host\'s services from "#toolyard".');
  }
  return advise(said, "Install its package with `npm install`.");
}
