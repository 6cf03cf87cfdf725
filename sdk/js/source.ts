// What the build puts in a plugin's source section for the engine: the `Places` and the
// `Properties`, each as a line of JSON, and then a script whose value is a `Bundle`. One toolyard
// always builds both sides.

import type { Platform } from "./platform.ts";

/** A WIT type, as far as its JavaScript value differs from its JSON. */
export type Shape =
  | { kind: "same" | "json" | "bigint" | "bytes" }
  | { kind: "list" | "map" | "option"; item: Shape }
  | { kind: "tuple"; items: Shape[] }
  | { kind: "record" | "variant"; members: Member[] };

export interface Member {
  /** In JSON. */
  name: string;
  /** In JavaScript. */
  key: string;
  shape: Shape;
}

export interface Tool {
  /** The keys that lead to its function from the exports of the author's module. */
  path: string[];
  parameters: Member[];
  /** Absent if it gives nothing. What its function returns is then ignored. */
  result?: Shape;
  /** The `E` of a returned `result<T, E>`. */
  error: Shape;
}

/** What a bundle is handed. It fills in the rest as it runs. */
export interface Link {
  platform: Platform;
  app?: unknown;
  tools?: Record<string, Tool>;
}

export type Bundle = (link: Link) => Promise<void>;

/** A source map that is quick to consult once. */
export interface Places {
  files: string[];
  /** For each line of the script, `column,file,line` wherever the place changes, between spaces. */
  lines: string[];
}

/** From the likes of `p{L}` to the inside of a class that matches the same. */
export type Properties = Record<string, string>;

/** The script's name in a stack trace. */
export const SCRIPT = "toolyard-bundle";
