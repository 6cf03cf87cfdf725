// Which tools a bundle lacks. Methods may come from classes, spreads or factories, so only running
// its top level tells. That happens in an empty context, which is given no files and no network.

import vm from "node:vm";

import type { Tool } from "../source.ts";

const MOST_MILLISECONDS = 3000;

/** `inert` stands for the host and each global of the web: it takes any use, and does nothing. */
const PROBE = `(function (bundle, globals, paths) {
  const inert = new Proxy(function () {}, {
    get: (_, key) => (key === "then" ? undefined : key === Symbol.toPrimitive ? () => "" : inert),
    apply: () => inert,
    construct: () => inert,
  });
  for (const name of globals) globalThis[name] ??= inert;
  globalThis.self = globalThis;
  globalThis.process = { env: {}, versions: {}, cwd: () => "/", nextTick: inert };

  const link = { platform: inert };
  const isMissing = (path) => typeof path.reduce((it, key) => it?.[key], link.app) !== "function";
  bundle(link).then(() => (globalThis.missing = JSON.stringify(paths.filter(isMissing))));
})`;

/** As in `words.greet`. Empty if the top level needs a real host to finish: a call then tells. */
export function missingTools(script: string, tools: Record<string, Tool>): string[] {
  const globals = JSON.stringify(Object.getOwnPropertyNames(globalThis));
  const paths = JSON.stringify(Object.values(tools).map(({ path }) => path));
  const context = Object.create(null);
  // A promise of the bundle's that fails here would end the build.
  process.on("unhandledRejection", () => {});
  try {
    vm.runInNewContext(`${PROBE}(${script}\n, ${globals}, ${paths})`, context, {
      timeout: MOST_MILLISECONDS,
      microtaskMode: "afterEvaluate",
    });
    return (JSON.parse(context.missing) as string[][]).map((path) => path.join("."));
  } catch {
    return [];
  }
}
