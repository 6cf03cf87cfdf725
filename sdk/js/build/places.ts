// From a source map to the table that the engine consults when a tool fails.

import { posix } from "node:path";

import type { Places } from "../source.ts";

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** `isOurs` picks the files that no author wants to see in a trace. */
export function placesOf(
  map: { sources: string[]; mappings: string },
  isOurs: (file: string) => boolean,
): Places {
  // A package may lie anywhere, and the folders of the author's machine are not the plugin's to tell.
  const shown = (file: string) => posix.normalize(file).replace(/^.*\/(?=node_modules\/)/, "");
  const files = map.sources.map((file) => (isOurs(file) ? "" : shown(file)));

  let [file, line] = [0, 0];
  const lines = map.mappings.split(";").map((segments) => {
    const marks = [];
    let [column, before] = [0, ""];
    for (const segment of segments.split(",").filter(Boolean)) {
      const [columns = 0, filesOn = 0, linesOn = 0] = numbers(segment);
      [column, file, line] = [column + columns, file + filesOn, line + linesOn];
      const place = `${file},${line + 1}`;
      if (place !== before) marks.push(`${column},${place}`);
      before = place;
    }
    return marks.join(" ");
  });
  return { files, lines };
}

/** Each number is in groups of five bits, lowest first, and its lowest bit is its sign. */
function numbers(segment: string): number[] {
  const found = [];
  let [value, shift] = [0, 0];
  for (const character of segment) {
    const digit = DIGITS.indexOf(character);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      found.push(value & 1 ? -(value >>> 1) : value >>> 1);
      [value, shift] = [0, 0];
    }
  }
  return found;
}
