// The characters of each `\p{…}` that a script names, as this Node has them.

import type { Properties } from "../source.ts";

export function propertiesIn(script: string): Properties {
  const names = new Set(Array.from(script.matchAll(/\\([pP]\{[\w=]+\})/g), ([, name]) => name!));
  if (names.size === 0) return {};
  // In two parts, as the surrogates between them would pair up.
  const parts = [characters(0, 0xd7ff), characters(0xe000, 0x10ffff)];
  const properties: Properties = {};
  for (const name of names) {
    try {
      const run = new RegExp(`\\${name}+`, "gu");
      properties[name] = parts.flatMap((part) => (part.match(run) ?? []).map(range)).join("");
    } catch (error) {
      // No such property: the engine says so, if the text is a pattern at all.
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  return properties;
}

function characters(first: number, last: number): string {
  const all = [];
  for (let point = first; point <= last; point++) all.push(String.fromCodePoint(point));
  return all.join("");
}

function range(run: string): string {
  const ends = [run, Array.from(run.slice(-2)).at(-1)!];
  return ends.map((end) => `\\u{${end.codePointAt(0)!.toString(16)}}`).join("-");
}
