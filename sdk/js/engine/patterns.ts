// `\p{…}` in regular expressions, for which the engine has no tables. The build supplies those used.

import type { Properties } from "../source.ts";

/** An escape, or a bracket. */
const TOKEN = /\\([pP]\{[\w=]+\})|\\[^]|[[\]]/g;

export function installProperties(properties: Properties): void {
  if (Object.keys(properties).length === 0) return;
  const Native = RegExp;
  // A literal in a loop is made again and again, and a long pattern is slow to parse.
  const known = new Map<string, RegExp>();

  function construct(_: unknown, [pattern, flags]: unknown[], kind: Function = Native): RegExp {
    const source = pattern instanceof Native ? pattern.source : pattern;
    const given = String(flags ?? (pattern instanceof Native ? pattern.flags : ""));
    if (typeof source !== "string" || !/[uv]/.test(given) || !/\\p/i.test(source)) {
      return Reflect.construct(Native, [pattern, flags], kind);
    }
    const key = `${given}/${source}`;
    if (!known.has(key)) known.set(key, new Native(spelledOut(source, given, properties), given));
    const made = Reflect.construct(Native, [known.get(key)], kind);
    // Packages make patterns from the text of others.
    return Object.defineProperty(made, "source", { value: source });
  }

  globalThis.RegExp = new Proxy<RegExpConstructor>(Native, {
    construct,
    apply: (_, __, given) => construct(_, given),
  });
}

function spelledOut(source: string, flags: string, properties: Properties): string {
  let isInClass = false;
  return source.replace(TOKEN, (token, property?: string) => {
    if (token.length === 1) isInClass = token === "[";
    const ranges = property && properties[property];
    if (!ranges) return token;
    // With `v`, classes nest.
    return isInClass && !flags.includes("v") ? ranges : `[${ranges}]`;
  });
}
